// Lets a person choose among the cards of their hand, by mouse, touch or keyboard.

export class Hand {
  #element;
  #isOpen = false;

  // `onChoose` is given each card that is chosen while the hand is open.
  constructor(element, onChoose) {
    this.#element = element;
    element.addEventListener("click", (event) => {
      const card = event.target.closest(".card");
      // The second click of a double click would fall on whichever card has slid under the pointer.
      if (card && this.#isOpen && (event.detail < 2 || card.ariaPressed !== null)) onChoose(card.dataset.card);
    });
    addEventListener("keydown", (event) => {
      if (!this.#isOpen || event.ctrlKey || event.altKey || event.metaKey) return;
      const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const at = this.#cards.indexOf(document.activeElement);
      if (way) this.focus(this.#cards.at(at < 0 ? this.#cards.findIndex((card) => card.tabIndex === 0) : (at + way) % this.#cards.length).dataset.card);
      else if (at < 0 || !["Enter", " "].includes(event.key)) return;
      else if (!event.repeat) onChoose(this.#cards[at].dataset.card);
      event.preventDefault();
    });
  }

  get #cards() {
    return [...this.#element.children];
  }

  // The hand is one stop for the Tab key. It takes the focus unless the person has put that elsewhere.
  open(forbidden, isPass) {
    this.#isOpen = true;
    for (const card of this.#cards) {
      Object.assign(card, { role: "button", ariaDisabled: String(card.dataset.card in forbidden), ariaPressed: isPass ? "false" : null });
    }
    const first = this.#cards.find((card) => card.ariaDisabled === "false").dataset.card;
    this.focus(first, document.activeElement === document.body || document.activeElement.matches(":disabled, [hidden]"));
  }

  close() {
    this.#isOpen = false;
    for (const card of this.#cards) {
      Object.assign(card, { role: "img", ariaDisabled: null, ariaPressed: null });
      card.removeAttribute("tabindex");
      card.classList.remove("hinted");
    }
  }

  focus(name, isTaken = true) {
    for (const card of this.#cards) card.tabIndex = card.dataset.card === name ? 0 : -1;
    if (isTaken) this.#cards.find((card) => card.tabIndex === 0).focus({ preventScroll: true });
  }

  select(names) {
    for (const card of this.#cards) {
      card.classList.toggle("raised", names.includes(card.dataset.card));
      card.ariaPressed = String(names.includes(card.dataset.card));
    }
  }

  hint(names) {
    for (const card of this.#cards) card.classList.toggle("hinted", names.includes(card.dataset.card));
  }
}

// Draws the cards that the page of rules names.
import { face } from "./cards.js";

for (const fan of document.querySelectorAll("[data-cards]")) {
  const { cards, raised, faded } = fan.dataset;
  fan.replaceChildren(...cards.split(" ").map(face));
  for (const card of fan.children) {
    card.classList.toggle("raised", raised.includes(card.dataset.card));
    card.classList.toggle("faded", faded.includes(card.dataset.card));
  }
}

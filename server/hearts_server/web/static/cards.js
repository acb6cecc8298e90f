// Draws playing cards, 100 units wide and 140 high.

const RANKS = "23456789TJQKA";
const RANK_NAMES = "two three four five six seven eight nine ten jack queen king ace".split(" ");
const SUIT_NAMES = { C: "clubs", D: "diamonds", S: "spades", H: "hearts" };
const SUIT_ORDER = Object.keys(SUIT_NAMES);

// Each is 20 units high, about the origin.
const SUIT_SHAPES = {
  H: "M0 10C-3 5.5-9.5 1.5-9.5-4.3-9.5-7.5-7.4-9.5-4.7-9.5-2.5-9.5-.8-8.2 0-5.9.8-8.2 2.5-9.5 4.7-9.5 7.4-9.5 9.5-7.5 9.5-4.3 9.5 1.5 3 5.5 0 10z",
  D: "M0-10.5Q3.5-4.8 8.3 0 3.5 4.8 0 10.5-3.5 4.8-8.3 0-3.5-4.8 0-10.5z",
  S: "M0-10.5C3-6 9-3 9 2 9 4.8 7 6.5 4.8 6.5 3 6.5 1.7 5.6 1 4.3 1.1 7 2 8.8 3.5 10H-3.5C-2 8.8-1.1 7-1 4.3-1.7 5.6-3 6.5-4.8 6.5-7 6.5-9 4.8-9 2-9-3-3-6 0-10.5z",
  C: "M-2.6-1.7A4.6 4.6 0 1 1 2.6-1.7 4.6 4.6 0 1 1 1 4C1.1 7 2 8.8 3.5 10H-3.5C-2 8.8-1.1 7-1 4A4.6 4.6 0 1 1-2.6-1.7z",
};

const sides = (...rows) => rows.flatMap((y) => [[36, y], [64, y]]);
const middle = (...rows) => rows.map((y) => [50, y]);
const PIPS = {
  2: middle(32, 108),
  3: middle(32, 70, 108),
  4: sides(32, 108),
  5: [...sides(32, 108), ...middle(70)],
  6: sides(32, 70, 108),
  7: [...sides(32, 70, 108), ...middle(51)],
  8: [...sides(32, 70, 108), ...middle(51, 89)],
  9: [...sides(30, 56, 84, 110), ...middle(70)],
  T: [...sides(30, 56, 84, 110), ...middle(43, 97)],
};

// The upper half of each court figure, as pairs of a class and a path, from back to front.
const ROBE = [["robe", "M29 70V66Q30 57 43 54H57Q70 57 71 66V70z"], ["gold", "M42 54L50 70 58 54 54 53 50 61 46 53z"]];
const FACE = [["skin", "M42 35H58V45Q57 54 50 54 43 54 42 45z"], ["line", "M45 41H48M52 41H55M48.5 49H51.5"]];
const COURTS = {
  J: [["gold", "M39 34H61V48Q58 51 56 48H44Q42 51 39 48z"], ...ROBE, ...FACE, ["robe", "M37 36Q38 24 52 25 62 26 63 36z"], ["gold", "M55 29Q58 19 68 20 66 28 55 29z"]],
  Q: [["hair", "M41 33H59Q64 44 65 57H35Q36 44 41 33z"], ...ROBE, ...FACE, ["gold", "M41 35L38 25 44 29Q47 27 50 21 53 27 56 29L62 25 59 35z"]],
  K: [["hair", "M39 34H61L63 52H37z"], ...ROBE, ...FACE, ["hair", "M42 45Q46 48 50 46 54 48 58 45 58 56 50 60 42 56 42 45z"], ["gold", "M39 35V22L45 28 50 20 55 28 61 22V35z"]],
};

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function pip(suit, x, y, scale) {
  return shape("path", { d: SUIT_SHAPES[suit], transform: `translate(${x} ${y}) scale(${y > 70 ? -scale : scale})` });
}

function bothWays(draw) {
  return [shape("g", {}, ...draw()), shape("g", { transform: "rotate(180 50 70)" }, ...draw())];
}

function picture(rank, suit) {
  if (rank === "A") return [pip(suit, 50, 70, 2.3)];
  if (PIPS[rank]) return PIPS[rank].map(([x, y]) => pip(suit, x, y, 0.92));
  const frame = shape("rect", { class: "frame", x: 28, y: 15, width: 44, height: 110, rx: 3 });
  return [frame, ...bothWays(() => COURTS[rank].map(([paint, d]) => shape("path", { class: paint, d })))];
}

export function nameOf([rank, suit]) {
  return `${RANK_NAMES[RANKS.indexOf(rank)]} of ${SUIT_NAMES[suit]}`;
}

// As people hold them: by suit in alternating colours, then by rank.
export function arranged(cards) {
  const order = ([rank, suit]) => SUIT_ORDER.indexOf(suit) * RANKS.length + RANKS.indexOf(rank);
  return [...cards].sort((a, b) => order(a) - order(b));
}

export function face(card) {
  const [rank, suit] = card;
  const index = rank === "T" ? { textLength: 24, lengthAdjust: "spacingAndGlyphs" } : {};
  const corner = () => [shape("text", { x: 15, y: 28, ...index }, rank === "T" ? "10" : rank), pip(suit, 15, 44, 0.95)];
  const element = Object.assign(document.createElement("span"), { className: `card suit-${suit}`, role: "img" });
  element.ariaLabel = nameOf(card);
  element.dataset.card = card;
  element.append(shape("svg", { viewBox: "0 0 100 140", "aria-hidden": true }, ...bothWays(corner), ...picture(rank, suit)));
  return element;
}

export function back() {
  return Object.assign(document.createElement("span"), { className: "card back" });
}

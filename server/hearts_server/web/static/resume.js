// Offers the way back to the game that this browser last played, if that is still going on.
import { ask, byId, recall } from "./helpers.js";

const address = recall("game");
const { game } = address ? await ask(`${address.split("?")[0]}/state`) : {};
if (game && !game.places) {
  byId("resume").querySelector("a").href = address;
  byId("resume").hidden = false;
}

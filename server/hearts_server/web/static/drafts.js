// Keeps an owner's unsent changes in the browser's storage, one draft for each file of each version.
import { recall, remember } from "./helpers.js";

export class Drafts {
  #prefix;

  constructor(owner, ladder) {
    this.#prefix = `draft ${JSON.stringify([owner, ladder])} `;
  }

  // `base` is the bot, version and file that was opened, or null for the starter.
  keyOf(base) {
    return this.#prefix + JSON.stringify(base && [base.bot, base.version, base.file]);
  }

  read(base) {
    return JSON.parse(recall(this.keyOf(base)));
  }

  // Returns whether the browser has stored it. A draft with no `text` is removed.
  write(base, text, name) {
    return remember(this.keyOf(base), text === null ? null : JSON.stringify({ base, text, name, at: Date.now() }));
  }

  others(base) {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix) && key !== this.keyOf(base));
      return keys.map((key) => JSON.parse(recall(key))).sort((a, b) => b.at - a.at);
    } catch {
      return [];
    }
  }
}

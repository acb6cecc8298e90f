// Makes a text area into an editor for Python, with line numbers and indentation. The browser's own undo still works.

const BLOCK_ENDS = /^\s*(return|pass|break|continue|raise)\b/;
const BLOCK_GOES_ON = /^\s*(else|finally|elif\b.*|except\b.*)$/;
const indentOf = (line) => line.match(/^[ \t]*/)[0];
// Strings and comments may hold a colon or a bracket that means nothing.
const codeOf = (line) => line.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/g, "''").replace(/#.*/, "").trimEnd();

export class Editor {
  #area;
  #numbers;
  #marked;
  #markedLine = 0;
  #tabLeaves = false;

  constructor(area, numbers, marked) {
    [this.#area, this.#numbers, this.#marked] = [area, numbers, marked];
    area.addEventListener("input", () => this.mark(0));
    area.addEventListener("scroll", () => this.#follow());
    area.addEventListener("keydown", (event) => this.#onKey(event));
    // A phone's keyboard names no keys, and says only what is about to be put in.
    area.addEventListener("beforeinput", (event) => {
      const edit = { insertLineBreak: this.#newLine, deleteContentBackward: this.#backspace }[event.inputType] ?? (event.data === ":" && this.#colon);
      if (edit && event.cancelable && edit.call(this)) event.preventDefault();
    });
  }

  get text() {
    return this.#area.value;
  }

  // This cannot be undone, unlike `replaceAll`.
  set text(text) {
    this.#area.value = text;
    this.#area.setSelectionRange(0, 0);
    this.mark(0);
  }

  replaceAll(text) {
    this.#replace(0, this.text.length, text);
  }

  // Marks the line with this number, or none for 0.
  mark(line) {
    this.#markedLine = line;
    this.#numbers.textContent = this.text.split("\n").map((_, index) => index + 1).join("\n");
    if (line) this.#area.scrollTop = (line - 6) * this.#lineHeight;
    this.#follow();
  }

  goTo(line) {
    const lines = this.text.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0) + indentOf(lines[line - 1] ?? "").length;
    this.#area.focus();
    this.#area.setSelectionRange(start, start);
    this.mark(line);
  }

  get #lineHeight() {
    return parseFloat(getComputedStyle(this.#area).lineHeight);
  }

  get #unit() {
    return /^\t/m.test(this.text) && !/^ {2}/m.test(this.text) ? "\t" : "    ";
  }

  // The line that the selection starts in, up to that point.
  get #before() {
    return this.text.slice(0, this.#area.selectionStart).split("\n").at(-1);
  }

  #follow() {
    this.#numbers.scrollTop = this.#area.scrollTop;
    this.#marked.hidden = !this.#markedLine;
    this.#marked.style.translate = `0 ${(this.#markedLine - 1) * this.#lineHeight - this.#area.scrollTop}px`;
  }

  #replace(start, end, text) {
    this.#area.focus();
    this.#area.setSelectionRange(start, end);
    // Setting the value would empty the browser's list of steps to undo.
    if (text || start < end) document.execCommand(text ? "insertText" : "delete", false, text);
    return true;
  }

  #onKey(event) {
    const tabLeaves = this.#tabLeaves;
    if (event.key !== "Shift") this.#tabLeaves = event.key === "Escape";
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#area.form.requestSubmit();
    else if (event.key === "Tab" && !tabLeaves && !(event.ctrlKey || event.altKey || event.metaKey)) this.#shift(event.shiftKey);
    else return;
    event.preventDefault();
  }

  #newLine() {
    const [before, code] = [this.#before, codeOf(this.#before)];
    let indent = indentOf(before);
    if (/[:([{]$/.test(code)) indent += this.#unit;
    else if (BLOCK_ENDS.test(code) && code.split(/[([{]/).length === code.split(/[)\]}]/).length) indent = indent.slice(this.#unit.length);
    this.#area.scrollLeft = 0;
    return this.#replace(this.#area.selectionStart, this.#area.selectionEnd, `\n${indent}`);
  }

  #backspace() {
    const { selectionStart: start, selectionEnd: end } = this.#area;
    return start === end && /^ {2,}$/.test(this.#before) && this.#replace(start - (((this.#before.length - 1) % 4) + 1), end, "");
  }

  // An `else` that is as deep as the block above it moves out to meet its `if`.
  #colon() {
    const { selectionStart: start, selectionEnd: end } = this.#area;
    const above = this.text.slice(0, start).split("\n").slice(0, -1).findLast((line) => line.trim()) ?? "";
    const before = this.#before;
    const isLevel = indentOf(before) !== "" && indentOf(before) === indentOf(above) && !/^\s*(if|elif|try|except)\b/.test(above);
    const isClosed = codeOf(before) === before.trimEnd().replace(/"[^"]*"|'[^']*'/g, "''") && before.split(/[([{]/).length === before.split(/[)\]}]/).length;
    return BLOCK_GOES_ON.test(before) && isLevel && isClosed && this.#replace(start - before.length, end, `${before.slice(this.#unit.length)}:`);
  }

  #shift(isOutwards) {
    const { selectionStart: start, selectionEnd: end } = this.#area;
    const unit = this.#unit;
    if (start === end && !isOutwards) return this.#replace(start, end, unit.slice(this.#before.length % unit.length));
    const from = start - this.#before.length;
    const to = `${this.text}\n`.indexOf("\n", start < end ? end - 1 : end);
    const shifted = this.text.slice(from, to).replace(/^.+/gm, (line) => (isOutwards ? line.replace(/^(\t| {1,4})/, "") : unit + line));
    this.#replace(from, to, shifted);
    const caret = Math.max(from, start + shifted.length - (to - from));
    this.#area.setSelectionRange(...(start < end ? [from, from + shifted.length] : [caret, caret]));
  }
}

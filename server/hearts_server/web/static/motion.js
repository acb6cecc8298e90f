const calm = matchMedia("(prefers-reduced-motion: reduce)");

// Makes a change, and slides each element from where it was. `origin` may say where one that was not shown comes from.
export function glide(elements, duration, change, origin = () => null) {
  if (calm.matches || !duration) return change();
  const before = new Map([...elements].map((each) => [each, each.isConnected ? each.getBoundingClientRect() : null]));
  for (const element of before.keys()) for (const running of element.getAnimations()) running.cancel();
  change();
  for (const [element, was] of before) {
    const from = element.isConnected && (was ?? origin(element)?.getBoundingClientRect());
    if (!from) continue;
    const to = element.getBoundingClientRect();
    const x = from.x + from.width / 2 - (to.x + to.width / 2);
    const y = from.y + from.height / 2 - (to.y + to.height / 2);
    if (Math.abs(x) + Math.abs(y) < 2) continue;
    element.animate({ transform: [`translate(${x}px, ${y}px)`, "none"] }, { duration, easing: "cubic-bezier(.2, .8, .2, 1)" });
  }
}

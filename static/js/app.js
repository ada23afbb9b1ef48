// Every page works without scripts. These add conveniences, chosen by data attributes.
import { countTicks } from "./forms.js";
import "./keys.js";
import { focusScrollAreas, revealCurrentTabs } from "./page.js";
import "./passkeys.js";
import { revealQuotes } from "./source.js";
import { showTimes } from "./times.js";

function enhance() {
  showTimes();
  countTicks();
  revealQuotes();
  focusScrollAreas();
}

enhance();
revealCurrentTabs();
document.addEventListener("htmx:afterSwap", enhance);
// Settling puts back the server's attributes on swapped elements that have an id.
document.addEventListener("htmx:afterSettle", enhance);
// Replacing a link between press and release would swallow the click. The next poll catches up.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.matches(":active")) detail.shouldSwap = false;
});

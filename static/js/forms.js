// Ticked batches, and sending a form only once.
function tickBoxes(form) {
  return [...form.elements].filter((field) => field.matches("input[data-tick]:enabled"));
}

export function countTicks() {
  for (const element of document.querySelectorAll("[data-tick-all], [data-tick-count]")) {
    const form = element.form ?? element.closest("form");
    if (!form) continue;
    const boxes = tickBoxes(form);
    const ticked = boxes.filter((box) => box.checked).length;
    if (element.matches("[data-tick-count]")) {
      element.textContent = ticked;
    } else {
      element.checked = ticked > 0 && ticked === boxes.length;
      element.indeterminate = ticked > 0 && ticked < boxes.length;
    }
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("input[data-tick-all]")) {
    for (const box of tickBoxes(target.form)) box.checked = target.checked;
  }
  countTicks();
});

// The form is marked, not its button disabled: a disabled button's value is not sent.
function markSent(form) {
  if (!form.hasAttribute("data-repeatable")) form.setAttribute("data-sent", "");
}

function refuseRepeat(event) {
  if (!event.target.hasAttribute("data-sent")) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("submit", refuseRepeat, { capture: true });
document.addEventListener("submit", ({ target, defaultPrevented }) => {
  if (!defaultPrevented && target.matches("[method=post]")) markSent(target);
});
document.addEventListener("htmx:beforeSend", ({ target, detail }) => {
  if (!target.matches("form") || detail.requestConfig.verb !== "post") return;
  markSent(target);
  detail.xhr.addEventListener("loadend", () => target.removeAttribute("data-sent"));
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.removeAttribute("data-sent");
  countTicks();
});

// Copy buttons, the account menu, and areas that scroll inside the page.
import { exactText } from "./source.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button[data-copy]");
  if (!button) return;
  const origin = document.querySelector(button.dataset.copy);
  button.dataset.label ??= button.textContent;
  button.setAttribute("aria-live", "polite");
  try {
    await navigator.clipboard.writeText(origin.value ?? exactText(origin));
    button.textContent = "Copied";
  } catch {
    button.textContent = "Could not copy";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
});

document.addEventListener("click", ({ target }) => {
  const menu = document.querySelector("[data-menu][open]");
  if (menu && !menu.contains(target)) menu.open = false;
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector("[data-menu][open]");
  if (!menu || key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// Not every browser lets the keyboard reach a scrolling area by itself.
export function focusScrollAreas() {
  for (const area of document.querySelectorAll(".source, .table-wrap")) {
    if (area.scrollHeight > area.clientHeight || area.scrollWidth > area.clientWidth) {
      area.tabIndex = 0;
    }
  }
}

export function revealCurrentTabs() {
  for (const tab of document.querySelectorAll(":is(.tabs, .top-bar nav) > [aria-current]")) {
    const strip = tab.parentElement;
    strip.scrollLeft = tab.offsetLeft - (strip.clientWidth - tab.offsetWidth) / 2;
  }
}

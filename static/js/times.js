// Times in the reader's zone and locale.
const short = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
const relative = new Intl.RelativeTimeFormat(undefined, { style: "short", numeric: "auto" });
const UNITS = [["day", 86_400], ["hour", 3_600], ["minute", 60]];
const RELATIVE_LIMIT = 30 * 86_400;

function fromNow(moment) {
  const seconds = (moment - Date.now()) / 1000;
  if (Math.abs(seconds) > RELATIVE_LIMIT) return short.format(moment);
  for (const [unit, size] of UNITS) {
    if (Math.abs(seconds) >= size) return relative.format(Math.round(seconds / size), unit);
  }
  return relative.format(0, "second");
}

export function showTimes() {
  for (const time of document.querySelectorAll("time[datetime]:not([data-date])")) {
    const moment = new Date(time.dateTime);
    if (Number.isNaN(moment.valueOf())) continue;
    const text = "relative" in time.dataset ? fromNow(moment) : short.format(moment);
    // Rewriting unchanged text would drop the reader's selection.
    if (time.textContent !== text) time.textContent = text;
    time.title = full.format(moment);
  }
}

setInterval(showTimes, 30_000);

// Keeps "3 minutes ago" true on a page that stays open.

const words = new Intl.RelativeTimeFormat(document.documentElement.lang);
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
// The server gives each age, as this machine's clock may be wrong.
const moments = new WeakMap();

function update() {
  for (const time of document.querySelectorAll("[data-age]")) {
    if (time.dataset.age >= 86400) continue;
    if (!moments.has(time)) moments.set(time, Date.now() - time.dataset.age * 1000);
    const seconds = (Date.now() - moments.get(time)) / 1000;
    const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
    const text = unit && words.format(-Math.floor(seconds / length), unit);
    if (text && text !== time.textContent) time.textContent = text;
  }
}

update();
setInterval(update, 10_000);
for (const event of ["htmx:after:swap", "visibilitychange"]) document.addEventListener(event, update);

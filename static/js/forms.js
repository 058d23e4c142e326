// What holds for every form: it is sent once, and what was typed outlives a session's end or an expired page.

const FIELDS = "input[name], select[name], textarea[name]";
const posts = (element) => element.hasAttribute("hx-post") || element.getAttribute("method") === "post";

// The second click of a double click may land on a button that has only just appeared, so it never counts.
document.addEventListener("click", (event) => {
  const button = event.detail > 1 && event.target.closest("button");
  if (!button) return;
  const submits = button.type === "submit" && button.form && (posts(button.form) || button.closest("dialog"));
  if (!submits && !posts(button)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, true);
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches("button, input")) event.preventDefault();
}, true);

// On the window, so that htmx and the confirmation have had their say.
addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (event.defaultPrevented || !posts(form) || button?.matches("[data-download]")) return;
  if (form.querySelector("button[aria-busy]")) event.preventDefault();
  else if (button) button.ariaBusy = "true";
});

const underWay = new Map();
let isLeaving = false;
document.addEventListener("htmx:config:request", (event) => {
  const { sourceElement: source, request } = event.detail.ctx;
  const isRepeated = underWay.has(source) && !source.hasAttribute("hx-sync");
  if (request.method !== "GET" && (isLeaving || isRepeated)) event.preventDefault();
});
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => underWay.set(ctx.sourceElement, ctx));
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  for (const [source, its] of underWay) if (its === ctx || !source.isConnected) underWay.delete(source);
  isLeaving ||= Boolean(ctx.hx?.redirect || ctx.hx?.refresh);
});

// What was typed is put aside whenever a page is left, in this tab's storage. It comes back only if the next
// page was an interruption (signing in, an error), and the same user then returns to the same address.
const KEY = "phpclaw:typed";
const here = () => `${document.body.dataset.user} ${location.pathname}${location.search}`;
const isInterruption = document.querySelector("[data-interruption]") !== null;
const touched = new Set();
let hasExpired = false;
let isSigningOut = false;

const isChoice = (field) => ["checkbox", "radio"].includes(field.type);
const isSecret = (field) =>
  field.matches("[type=password], [hx-preserve], [data-secret]") || /:\/\/[^\s/]*:\S*@/.test(field.value);
const valueOf = (field) => (isChoice(field) ? field.checked : field.value);

function placeOf(field) {
  const form = ["id", "aria-label", "action", "hx-post"].map((name) => field.form.getAttribute(name));
  return JSON.stringify([form, field.name, field.type, isChoice(field) && field.value]);
}

function keptFields() {
  const forms = [...document.forms].filter((form) => posts(form) && !form.matches("[data-own-draft]"));
  return forms.flatMap((form) => [...form.querySelectorAll(FIELDS)]);
}

function putAside() {
  const changed = keptFields().filter((field) => touched.has(placeOf(field)));
  if (isSigningOut || !changed.length) return sessionStorage.removeItem(KEY);
  const plain = changed.filter((field) => !isSecret(field));
  // A hidden seen.NAME tells the server which value the user meant to replace.
  const seen = plain.map((field) => field.form.elements[`seen.${field.name}`]).filter(Boolean);
  const values = Object.fromEntries([...plain, ...seen].map((field) => [placeOf(field), valueOf(field)]));
  const lostSecret = changed.some((field) => isSecret(field) && field.value);
  sessionStorage.setItem(KEY, JSON.stringify({ at: here(), values, lostSecret, isDue: hasExpired }));
}

function bringBack({ values, lostSecret }) {
  const fields = keptFields().filter((field) => (values[placeOf(field)] ?? valueOf(field)) !== valueOf(field));
  for (const field of fields) {
    field[isChoice(field) ? "checked" : "value"] = values[placeOf(field)];
    if (field.type !== "hidden") touched.add(placeOf(field));
    field.closest("details")?.toggleAttribute("open", true);
  }
  const notices = [fields.length && "#typed-kept", lostSecret && "#secret-lost"].filter(Boolean);
  document.querySelector("main").prepend(...notices.map((id) => document.querySelector(id).content.cloneNode(true)));
}

for (const type of ["input", "change"]) {
  document.addEventListener(type, ({ target }) => target.form && touched.add(placeOf(target)));
}
document.addEventListener("submit", ({ submitter }) => (isSigningOut = Boolean(submitter?.matches("[data-signs-out]"))));
document.addEventListener("htmx:response:error", ({ detail }) => (hasExpired ||= Boolean(detail.ctx.hx?.refresh)));
addEventListener("pagehide", () => isInterruption || putAside());
addEventListener("pageshow", () => {
  isLeaving = false;
  for (const button of document.querySelectorAll("button[aria-busy]")) button.ariaBusy = null;
  // After Back, a list that chooses the page must name the page that is shown.
  for (const list of document.querySelectorAll("[data-autosubmit]")) posts(list.form) || list.form.reset();
});

const aside = JSON.parse(sessionStorage.getItem(KEY));
if (aside && isInterruption) {
  sessionStorage.setItem(KEY, JSON.stringify({ ...aside, isDue: true }));
  const notice = document.querySelector("#typed-waits");
  if (Object.keys(aside.values).length) notice?.replaceWith(notice.content);
} else if (aside) {
  sessionStorage.removeItem(KEY);
  if (aside.isDue && aside.at === here()) bringBack(aside);
}

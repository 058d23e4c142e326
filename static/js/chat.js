// What HTML alone cannot do for the chat: Enter to send, following a reply, a lost stream, focus and Copy.

const one = (selector) => document.querySelector(selector);
const [scroller, composer, message, quickAnswers] = ["#scroller", "#composer", "#message", "#quick-answers"].map(one);
const isRunning = () => one("#live").childElementCount > 0;
const hasKeyboard = matchMedia("(pointer: fine)").matches;

message?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (message.value.trim() && !isRunning()) composer.requestSubmit();
});

// The box is emptied only once the server has the message, and what was typed since then stays.
let sent = "";
composer?.addEventListener("submit", () => (sent = message.value));
document.addEventListener("chat:accepted", ({ target, detail }) => {
  if (target === composer && message.value.startsWith(sent)) message.value = message.value.slice(sent.length);
  if (location.pathname !== detail.data) history.replaceState(null, "", detail.data);
  one("#toasts").replaceChildren();
  quickAnswers.hidePopover();
  if (hasKeyboard) message.focus();
  isFollowing = true;
  showLatest();
});

// The page keeps to the newest text until the reader scrolls up.
let isFollowing = true;
let lastTop = 0;
scroller.addEventListener("scroll", () => {
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  isFollowing = isAtEnd || (isFollowing && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
});

function showLatest() {
  if (!isFollowing || !one("#thread > *, .approval")) return;
  // A quick answer has no text after its card, so it is read from the top.
  const question = one("#thread > .quick-answer:last-child")?.previousElementSibling;
  scroller.scrollTop = question ? question.offsetTop - 16 : scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}
document.addEventListener("htmx:sse:after:message", showLatest);
showLatest();

// Earlier messages go in above, so hold the distance to the end.
document.addEventListener("htmx:before:swap", ({ target }) => {
  if (!target.matches?.(".earlier")) return;
  const toEnd = scroller.scrollHeight - scroller.scrollTop;
  requestAnimationFrame(() => (scroller.scrollTop = scroller.scrollHeight - toEnd));
  scroller.focus({ preventScroll: true });
});

// A stream that ends while its turn still runs was cut off. The follower takes over from the store.
const follow = () => isRunning() && one("#follower > *")?.dispatchEvent(new Event("chat:lost"));
document.addEventListener("htmx:sse:close", ({ detail }) => detail.reason === "ended" && follow());

// htmx reconnects only a stream that it has once opened, and the server may still be down.
let wasCutOff = false;
document.addEventListener("htmx:error", () => (wasCutOff = true));
for (const failure of ["htmx:error", "htmx:response:error"]) {
  document.addEventListener(failure, ({ target }) => {
    if (!target.matches?.("#follower > *")) return;
    wasCutOff = true;
    setTimeout(follow, 2000);
  });
}
document.addEventListener("htmx:sse:after:connection", () => {
  if (wasCutOff) one("#toasts").replaceChildren();
  wasCutOff = false;
});

// One approval gives way to the next in the same place, and two taps do not count as a double click.
const READING_MS = 1000;
function enableDecisionSoon() {
  const buttons = document.querySelectorAll(".approval button");
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), READING_MS);
}
new MutationObserver(enableDecisionSoon).observe(one("#next"), { childList: true });
enableDecisionSoon();

// When the control that has the focus goes, the focus moves on to what took its place.
let lastFocused = null;
let heir = null;
document.addEventListener("focusin", ({ target }) => {
  lastFocused = target;
  heir = target.closest("#chat-title") ? "#rename" : null;
  if (target.closest("#composer button, #next, #quick-answers")) heir = hasKeyboard ? "#message" : "#scroller";
  if (target.closest("#conversations")) heir = `#conversations li:nth-child(${placeOf(target.closest("li"))}) a`;
});
const placeOf = (item) => [...item.parentElement.children].indexOf(item) + 1;
new MutationObserver(() => {
  const isAdrift = [document.body, lastFocused].includes(document.activeElement);
  if (heir && isAdrift && !lastFocused.checkVisibility()) one(heir)?.focus({ preventScroll: true });
}).observe(one("main"), { childList: true, subtree: true });

// A mail or a document takes the HTML, and a text field the Markdown. This way works without HTTPS too.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy-reply]");
  if (!button) return;
  const reply = button.closest(".answer").querySelector(".reply").cloneNode(true);
  for (const link of reply.querySelectorAll("a.proven")) link.replaceWith(link.textContent);
  document.addEventListener("copy", (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", button.dataset.copyReply);
    event.clipboardData.setData("text/html", reply.innerHTML);
  }, { once: true });
  button.toggleAttribute("data-copied", document.execCommand("copy"));
  setTimeout(() => button.removeAttribute("data-copied"), 1500);
});

// The card is drawn again as it is on record, since the figure's row may be on another page of its table.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a.proven");
  const findCard = () => link && document.getElementById(link.hash.slice(1));
  const source = findCard();
  if (!source) return;
  event.preventDefault();
  for (const marked of document.querySelectorAll(".cited")) marked.classList.remove("cited");
  if (link.search) await htmx.ajax("POST", source.dataset.cellUrl + link.search, { source, target: source, swap: "outerHTML" });
  const card = findCard();
  const cited = card.querySelector(".cited") ?? card;
  cited.classList.add("cited");
  cited.scrollIntoView({ block: "nearest", inline: "nearest" });
  card.focus({ preventScroll: true });
});

// What a row has opened may be below the fold.
document.addEventListener("htmx:after:swap", ({ detail }) => {
  const opened = detail.ctx?.target?.matches?.(".result-opened") && detail.ctx.target.firstElementChild;
  if (!opened) return;
  opened.scrollIntoView({ block: "nearest" });
  opened.focus({ preventScroll: true });
});

document.addEventListener("toggle", ({ target, newState }) => {
  if (newState !== "open") return;
  if (target === quickAnswers) target.dispatchEvent(new Event("chat:opened"));
  if (target.id === "rename-form") target.querySelector("input").select();
}, true);

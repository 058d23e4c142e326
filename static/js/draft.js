// Unsent text in the chat box outlives its page. It stays in this tab, under its writer's and its conversation's name.

const box = document.querySelector("#message");
const suggested = () => new URLSearchParams(location.search).get("q") ?? "";
const here = () => `phpclaw:draft ${document.body.dataset.user} ${location.pathname} ${suggested()}`;

// Browsers write a tab's storage to disk, so what the guard would refuse is never put there.
const CARD = /(?<![\w-])(?:\d{4}([ -]?)\d{4}\1\d{4}\1\d{4}|3[47]\d\d([ -]?)\d{6}\2\d{5})(?![\w-])/;
const SOCIAL_SECURITY = /(?<![\w#+-])\d{3}-\d\d-\d{4}(?![\w-])/;

let key = here();
let isSigningOut = false;

// While the page shows, the box alone has the text, so a message that is sent leaves no copy.
const forget = () => sessionStorage.removeItem(key);

function keep() {
  forget();
  key = here();
  const isPrivate = CARD.test(box.value) || SOCIAL_SECURITY.test(box.value);
  if (box.value.trim() && !isPrivate && !isSigningOut) sessionStorage.setItem(key, box.value);
}

if (box) {
  box.value = sessionStorage.getItem(key) ?? box.value;
  forget();
  addEventListener("pagehide", keep);
  // A phone may discard a hidden tab without warning.
  document.addEventListener("visibilitychange", () => (document.hidden ? keep() : forget()));
  document.addEventListener("submit", ({ submitter }) => (isSigningOut = Boolean(submitter?.matches("[data-signs-out]"))));
}

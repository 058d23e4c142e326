// What every page may ask for with a data- attribute. Pages work without any of it but the confirmation.

const one = (selector) => document.querySelector(selector);

function ask(question, action) {
  const dialog = one("#confirm");
  one("#confirm-question").textContent = question;
  const yes = dialog.querySelector("[value=yes]");
  yes.textContent = action || yes.dataset.label;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

// data-confirm="Question?" on a submit button; hx-confirm gets the same dialog.
let confirmed = null;
document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (!button || event.defaultPrevented || form.method === "dialog") return;
  if (button.dataset.confirm && confirmed !== button) {
    event.preventDefault();
    if (await ask(button.dataset.confirm, button.textContent.trim())) {
      confirmed = button;
      form.requestSubmit(button);
    }
  }
});
addEventListener("pageshow", () => {
  confirmed = null;
  showWhatApplies();
});
document.addEventListener("htmx:confirm", async (event) => {
  const { ctx, issueRequest, dropRequest } = event.detail;
  if (!ctx.confirm) return;
  event.preventDefault();
  (await ask(ctx.confirm, ctx.sourceElement.textContent.trim())) ? issueRequest() : dropRequest();
});

document.addEventListener("click", async ({ target }) => {
  target.closest("[data-dismiss]")?.closest(".notice").remove();
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.dataset.copy ? one(button.dataset.copy) : button.previousElementSibling;
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!navigator.clipboard) return getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  button.toggleAttribute("data-copied", true);
  setTimeout(() => button.removeAttribute("data-copied"), 1500);
});

// data-show-if="FIELD" shows an element while that field is on or filled; "FIELD=a,b" while it is a or b.
function showWhatApplies() {
  for (const element of document.querySelectorAll("form [data-show-if]")) {
    const [name, wanted] = element.dataset.showIf.split("=");
    const value = new FormData(element.closest("form")).getAll(name).at(-1) ?? "";
    element.hidden = wanted === undefined ? ["", "0"].includes(value) : !wanted.split(",").includes(value);
  }
}
document.addEventListener("change", ({ target }) => {
  showWhatApplies();
  if (target.matches("[data-autosubmit]")) target.form.requestSubmit();
});
document.addEventListener("htmx:after:swap", ({ detail }) => {
  showWhatApplies();
  if (detail.ctx?.sourceElement.matches("form")) showFirstFault();
});

function showFirstFault() {
  const fault = one(".field-error, form .notice.error");
  fault?.closest(".field")?.querySelector(".input").focus();
  fault?.scrollIntoView({ block: "center" });
}
showWhatApplies();
showFirstFault();

document.addEventListener("htmx:error", ({ detail }) => {
  if (detail.error?.name === "TypeError") one("#toasts").replaceChildren(one("#offline").content.cloneNode(true));
});

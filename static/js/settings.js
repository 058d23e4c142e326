// Keeps the model fields in step with the chosen providers, and guards unsaved changes.

const providers = () => document.querySelectorAll("[data-model-field]");
const modelOf = (provider) => provider.form.elements[provider.dataset.modelField];

function fill(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function showDefaultModels() {
  for (const provider of providers()) {
    modelOf(provider).placeholder = JSON.parse(provider.form.dataset.defaultModels)[provider.value] ?? "";
  }
}

// The saved model and its context size belong to the saved provider. What was typed since is left alone.
function followProvider(provider) {
  const size = provider.form.elements[provider.name.replace("provider", "context_size")];
  const saved = provider.querySelector("[selected]");
  for (const field of saved?.value ? [modelOf(provider), size] : []) {
    if (["", field.defaultValue].includes(field.value)) fill(field, saved.selected ? field.defaultValue : "");
  }
  for (const answer of provider.closest("section").querySelectorAll("[aria-live]")) answer.replaceChildren();
  showDefaultModels();
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.modelField) followProvider(target);
  if (target.dataset.fills && target.value) fill(target.form.elements[target.dataset.fills], target.value);
});
// Typing or pasting replaces a mask, wherever the caret is.
document.addEventListener("beforeinput", ({ target }) => {
  if (target.type === "password" && target.value === target.defaultValue) target.select();
});
document.addEventListener("htmx:after:swap", showDefaultModels);
showDefaultModels();

// Leaving with unsaved changes asks first. A reply that leads away has saved them, or keeps them for the return.
let isEdited = false;
const requests = new Set();
document.addEventListener("input", ({ target }) => (isEdited ||= target.form?.id === "settings-form"));
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => requests.add(ctx));
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  requests.delete(ctx);
  if (ctx.hx?.redirect || ctx.hx?.refresh) isEdited = false;
});
addEventListener("beforeunload", (event) => {
  if (!isEdited || requests.size) return;
  event.preventDefault();
  // If the user stays, the list must still name the site that is shown.
  document.querySelector("[data-autosubmit]")?.form.reset();
});

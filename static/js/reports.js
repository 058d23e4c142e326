document.querySelector("[data-print]")?.addEventListener("click", () => print());

// A new schedule starts in the browser's own time zone.
for (const field of document.querySelectorAll("[data-zone]")) {
  field.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}

// Every page works without this. It only makes some things quicker.

function copyButtons() {
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.hidden = !navigator.clipboard;
    button.addEventListener("click", async () => {
      const text = document.getElementById(button.dataset.copy).textContent;
      await navigator.clipboard.writeText(text);
      button.textContent = button.dataset.done;
    });
  }
}

function stepsBetweenMatches() {
  const marks = [...document.querySelectorAll(".document a:has(> mark)")];
  const place = document.querySelector(".matches output");
  if (!place) return;
  document.querySelector("[data-without-script]").hidden = true;
  for (const button of document.querySelectorAll("[data-step]")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      const step = Number(button.dataset.step);
      const current = marks.findIndex((mark) => `#${mark.id}` === location.hash);
      const next =
        current < 0 && step < 0 ? marks.length - 1 : (current + step + marks.length) % marks.length;
      // Back then still leads to the results.
      location.replace(`#${marks[next].id}`);
      button.focus({ preventScroll: true });
      place.textContent = `(${next + 1})`;
    });
  }
}

function foldOnPhones() {
  if (matchMedia("(max-width: 52rem)").matches) {
    for (const part of document.querySelectorAll("[data-fold-when-narrow]")) part.open = false;
  }
}

function sendWithControlEnter() {
  document.querySelector("[data-send-with-control]")?.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.target.form.requestSubmit();
  });
}

copyButtons();
stepsBetweenMatches();
foldOnPhones();
sendWithControlEnter();

// The New run page: tell the server what it cannot see of the chosen files.

(() => {
  const form = document.querySelector("form[data-upload-bytes]");

  // A browser that is refused in the middle of an upload shows only a broken connection.
  form.addEventListener("input", ({ target }) => {
    if (target.type !== "file") return;
    const inputs = [...form.querySelectorAll("[type=file]")];
    const bytes = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
    if (bytes > Number(form.dataset.uploadBytes)) {
      target.value = "";
      say(form.dataset.tooLarge);
    }
    if (target.name === "outputs") form.elements.output_files.value = target.files.length;
    // The columns that were chosen for one file say nothing of the next.
    if (target.name === "file") document.getElementById("preview").replaceChildren();
  });
})();

// The bar that decides a run's ticked results acts on the verdicts that the list shows.

document.addEventListener("input", ({ target }) => {
  const choice = document.querySelector("#bulk select");
  if (choice && target.matches("#filters [name=judge]")) choice.value = target.value;
  // A question was about the rows that were ticked when it was asked.
  if (document.querySelector("#bulk [name=confirmed]")) document.getElementById("bulk-refused").replaceChildren();
});

const search = document.getElementById("search");
const shown = document.getElementById("shown");
const rows = [...document.querySelectorAll("#hosts tbody tr")].map((row) => [row, row.textContent.toLowerCase()]);

// A word matches at the start of a word, so that "protected" does not find "unprotected".
function filter() {
  const words = search.value.toLowerCase().match(/\S+/g) || [];
  const patterns = words.map((word) => new RegExp("(^|[^a-z])" + word.replace(/[^\w]/g, "\\$&")));
  for (const [row, text] of rows) row.hidden = !patterns.every((pattern) => pattern.test(text));
  shown.textContent = words.length ? `${rows.filter(([row]) => !row.hidden).length} of ${rows.length}` : "";
}

search.hidden = false;
search.addEventListener("input", filter);

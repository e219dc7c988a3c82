// The keyboard shortcuts.

/** @param {KeyboardEvent} event @param {RequestList} list */
function handleKey(event, list) {
  const { key } = event;
  // With AltGr, which some layouts need for "/", Ctrl and Alt are both down.
  if (event.ctrlKey !== event.altKey || event.metaKey || event.isComposing) return;
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const isSearching = document.activeElement === search;
  const isAllSelected = search.selectionStart === 0 && search.selectionEnd === search.value.length;
  const at = [...list.rows.children].findIndex((row) => row.contains(document.activeElement));
  if (key === "/" && (!isSearching || (search.value && isAllSelected))) {
    search.focus();
    search.select();
  } else if (isSearching) {
    if (key !== "Enter") return;
    list.focusRow(0);
  } else if (key === "j") list.focusRow(at + 1);
  else if (key === "k") list.focusRow(at - 1);
  else return;
  event.preventDefault();
}

// A chart shows the values of the date that is hovered, tapped, or reached with the arrow keys.
{
  const datesBeside = (date) => [...date.closest(".chart").querySelectorAll(".chart-date")];
  const onDate = (type, act) =>
    document.addEventListener(type, (event) => {
      const date = event.target.closest?.(".chart-date");
      if (date) act(date, event);
    });

  const show = (date) => {
    const readings = date.closest(".chart").querySelectorAll(".chart-reading");
    datesBeside(date).forEach((each, place) => {
      each.setAttribute("tabindex", each === date ? 0 : -1);
      readings[place].classList.toggle("shown", each === date);
    });
  };
  onDate("pointerover", show);
  onDate("focusin", show);

  // A finger cannot hover, so its tap only shows the values. The link is beside them.
  let touched = false;
  onDate("pointerdown", (date, { target, pointerId, pointerType }) => {
    touched = pointerType !== "mouse";
    target.releasePointerCapture(pointerId); // so that it can slide from date to date
  });
  onDate("click", (date, event) => {
    if (touched && event.detail) event.preventDefault();
  });

  onDate("keydown", (date, event) => {
    const dates = datesBeside(date);
    const place = dates.indexOf(date);
    const next = dates[{ ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: dates.length - 1 }[event.key]];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    next.focus();
  });
}

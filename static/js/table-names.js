// Offers the tables that match what is typed. A large warehouse has too many to send with the page.
{
  const list = document.getElementById("tables");
  const address = new URL(list.dataset.source, location);
  let timer;

  const offer = async (text) => {
    if (text === address.searchParams.get("q")) return;
    address.searchParams.set("q", text);
    // With no answer, the name can still be typed in full.
    const { names } = await fetch(address).then((answer) => answer.json()).catch(() => ({ names: [] }));
    if (text === address.searchParams.get("q")) list.replaceChildren(...names.map((name) => new Option("", name)));
  };

  for (const type of ["focusin", "input"]) {
    document.addEventListener(type, ({ target }) => {
      if (target.list !== list) return;
      clearTimeout(timer);
      timer = setTimeout(offer, 150, target.value);
    });
  }
}

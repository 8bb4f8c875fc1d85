/** Small PDFs, for tests and benchmarks. */
const HELVETICA = "/Subtype/Type1/BaseFont/Helvetica";

/** A PDF with a page for each list of drawing commands. */
export const pdfOf = (pages: ReadonlyArray<string>, font: string = HELVETICA): Buffer => {
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, index) => `${3 + 2 * index} 0 R`).join(" ")}]>>`,
    ...pages.flatMap((commands, index) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents ${4 + 2 * index} 0 R/Resources<</Font<</F<</Type/Font${font}>>>>>>>>`,
      `<</Length ${commands.length}>>stream\n${commands}\nendstream`,
    ]),
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer<</Root 1 0 R>>\n%%EOF\n`);
};

export const lines = (...texts: ReadonlyArray<string>): string =>
  `BT/F 9 Tf 11 TL 20 780 Td ${texts.map((text) => `(${text})'`).join(" ")} ET`;
export const PICTURE = "q 600 0 0 800 0 0 cm BI/W 1/H 1/BPC 8/CS/G ID x EI Q";

// The page, and the figures and tables that `widedeep paper` writes into build/.
#import "claims.typ": plain

#let report(title: none, subtitle: none, abstract: none, body) = {
  set document(title: title, date: none)
  set page(paper: "a4", margin: (x: (210mm - 6in) / 2, y: 22mm), numbering: "1")
  set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", region: "gb")
  set par(justify: true, leading: 0.58em, spacing: 0.95em)
  set heading(numbering: "1.1")
  show heading: set block(above: 1.3em, below: 0.7em)
  show heading.where(level: 1): set text(size: 12.5pt)
  show heading.where(level: 2): set text(size: 10.5pt)
  show raw: set text(size: 1.02em)
  show figure: set block(spacing: 1.4em)
  show figure.where(kind: table): set figure.caption(position: top)
  show figure.caption: it => align(left, text(size: 8.8pt, [
    *#it.supplement #context it.counter.display(it.numbering).* #it.body
  ]))

  align(center)[
    #text(size: 17pt, weight: "bold", title) \
    #v(0.1em)
    #subtitle
  ]
  pad(x: 2em, y: 1em, text(size: 9.8pt)[*Abstract.* #abstract])
  [#metadata(plain(abstract)) <abstract>]
  body
}

// Every caption ends with the experiments behind it.
#let source(section) = text(fill: luma(90), size: 0.9em)[From #section.experiments.map(raw).join(", ").]

#let plot(section, caption, name: "", placement: auto) = figure(
  image(section.figures.at(name), width: 100%),
  caption: [#caption #source(section)],
  placement: placement,
)

// `beside` is one more column from the text: its heading, and its cells.
#let tabulate(section, name, caption, size: 8.5pt, placement: auto, beside: none) = {
  let content = section.tables.at(name)
  if beside != none {
    let (heading, cells) = beside
    content.header.push(heading)
    content.rows = content.rows.zip(cells, exact: true).map(array.flatten)
    content.align += "l"
  }
  // A blank first cell continues the group above it.
  let has-groups = content.rows.any(row => row.first() == "")
  let shown(row) = {
    if has-groups and row.first() != "" { (table.hline(stroke: 0.25pt + luma(170)),) }
    row
  }
  let body = {
    set text(size: size, number-width: "tabular")
    set par(justify: false)
    table(
      columns: content.header.len(),
      align: content.align.clusters().map(side => if side == "l" { left } else { right }),
      stroke: none,
      inset: (x: 3.5pt, y: 2.3pt),
      table.hline(stroke: 0.7pt),
      table.header(..content.header.map(strong)),
      ..content.rows.map(shown).flatten(),
      table.hline(y: 1, stroke: 0.4pt),
      table.hline(stroke: 0.7pt),
    )
  }
  figure(body, kind: table, caption: [#caption #source(section)], placement: placement)
}

// A user's experiment, with the sweep's answer in the words that `widedeep compare` prints.
#let own-experiment(section) = {
  heading(level: 2, section.title)
  for sample in section.samples { par[*#sample.name.* #sample.text] }
  for own in section.answers {
    par(justify: false, (own.finding, ..own.evidence, ..own.warnings).join(" "))
    if own.command != none { block(text(size: 8pt, raw(own.command))) }
  }
  for (name, caption) in section.captions {
    show figure: set block(breakable: section.tables.at(name).rows.len() > 25)
    tabulate(section, name, caption, size: 7.2pt, placement: none)
  }
  if "" in section.figures {
    plot(section, placement: none)[Agreement with the labels, with 95% intervals.]
  }
}

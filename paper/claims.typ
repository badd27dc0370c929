// Numbers as the text prints them, and the check that ties a claim to them.

#let plain(part) = {
  if type(part) == str { part } else if part.has("text") { part.text } else if part.has("children") {
    part.children.map(plain).join()
  } else if part.has("body") { plain(part.body) } else if part.func() == smartquote { "’" } else { " " }
}

// Prints the words, or stops the build if the data no longer support them.
#let claim(holds, words) = {
  assert(holds, message: "the data no longer support the claim “" + plain(words) + "”")
  words
}

// An estimate is a value with the low and the high end of its interval.
#let shows-gain(estimate) = estimate.low > 0
#let shows-loss(estimate) = estimate.high < 0
#let shows-neither(estimate) = not shows-gain(estimate) and not shows-loss(estimate)

#let num(value, digits: 2) = {
  let units = int(calc.round(calc.abs(value) * calc.pow(10, digits)))
  let figures = "0" * calc.max(0, digits + 1 - str(units).len()) + str(units)
  let sign = if value < 0 and units > 0 { "−" } else { "" }
  if digits == 0 { sign + figures } else {
    sign + figures.slice(0, -digits) + "." + figures.slice(-digits)
  }
}
#let interval(estimate, digits: 2) = {
  let (value, low, high) = ("value", "low", "high").map(end => num(estimate.at(end), digits: digits))
  value + "\u{a0}[" + low + ",\u{a0}" + high + "]"
}
#let count(value) = num(value, digits: 0).replace(regex("(\d)(\d{3})$"), it => it.captures.join(","))
#let percent(share, digits: 0) = num(100 * share, digits: digits) + "%"
#let ratio(value, other) = num(value / other, digits: 1)
#let span(values, digits: 2) = {
  num(calc.min(..values), digits: digits) + " to " + num(calc.max(..values), digits: digits)
}

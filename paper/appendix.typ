#import "claims.typ": *
#import "layout.typ": own-experiment, plot, tabulate

#let sections = json("build/content.json")
#let first = sections.local_study

#counter(heading).update(0)
#set heading(numbering: "A.1", supplement: "Appendix")

= The first study's networks

#tabulate(first, "networks", size: 7.5pt, placement: none)[
  Each network (width × depth) over all its layers: the independent judges that it is worth, its kappa
  under each rule, and its calls, tokens and seconds for a pair. Without roles, one layer's token
  probabilities are a single judge's, and are counted once.
] <networks>

#plot(first, name: "roles", placement: none)[
  The percentage of mixed pairs whose four generated roles include each of the most common ones, by
  task, with the number of pairs; after WideDeep's Figure 5. Roles written in Chinese are left out. A
  blank is not among that task's eight commonest.
] <roles>

= Beside WideDeep's tables <original>

WideDeep's judge was gpt-3.5-turbo, with other prompts on other samples, so the trends can be
compared and the levels cannot. Its values come from a text conversion of the paper, which we could
not check against the PDF, and have no intervals. The repository has its whole protocol as one
experiment, for anyone with a hosted model.

#grid(columns: (1fr, 1fr), gutter: 1em,
  tabulate(first, "methods", size: 7.5pt, placement: none)[
    Accuracy / macro-F1 / kappa, after WideDeep's Table 1. Theirs are at unlimited width on all of
    LLMEval², and ours at width 4 on the mixed part.
  ],
  tabulate(first, "grid", size: 7.5pt, placement: none)[
    Accuracy / macro-F1 on two draws of LLMEval² mini, after its Tables 2 and 3. Ours vote.
  ],
)

#plot(first, name: "neurons", placement: none)[
  Accuracy against width times depth, after WideDeep's Figure 6. The left panel plots its Table 2, as
  we lack the figure's own values. Our networks vote, and the narrow layer averages.
]

= More on the recorded judges

#let (width, bias) = (sections.recorded_width, sections.position_bias)
*Position and the vote.* Across #bias.judges combinations of judge and set, the share of pairs with
the same vote in both orders runs from #percent(bias.least_consistent) to
#percent(bias.most_consistent). A judge that contradicts itself votes for a tie, and such votes can
outnumber the rest, while in a mean they cancel. So
#claim(shows-loss(width.prd.vote_minus_mean) and shows-loss(width.llmbar.vote_minus_mean))[the vote
loses to the mean] here too (@width): #interval(width.prd.vote_minus_mean) on PRD, and
#interval(width.llmbar.vote_minus_mean) on LLMBar.

#plot(width, placement: none)[
  Agreement with people against the width of a panel that is drawn at random for each pair. The best
  single judge is chosen in hindsight.
] <width>

#let (ratings, regimes) = (sections.panel_ratings.summeval, sections.regime_map)
*Fewer labels, and other rules.* @budgets varies the budget of labels. On SummEval's ratings
@summeval @alttest, a panel fitted to #ratings.labels labels misses the experts' mean by an RMSE of
#num(ratings.rmse), and the best single judge by #num(ratings.best_single_rmse), though the panel also learns
each criterion's usual rating. Zhu and Rao ask when a table of vote patterns should replace a
weighted sum. Under their protocol, a table has the least test error in #regimes.real_wins of our
#regimes.real_cells real combinations of set and budget. On synthetic labels it does so at
#regimes.synthetic.additive budgets when the label follows a sum of the votes, and at
#regimes.synthetic.parity when it follows their parity.

#plot(sections.panel_selection, placement: none)[
  Kappa on held-out questions against the budget of labels: means over
  #sections.panel_selection.splits splits.
] <budgets>

#let (adaptive, racing) = (sections.adaptive_width, sections.recorded_racing)
*Saving calls.* A weighted panel can ask its judges one at a time, and stop once the lead is large
enough. It then makes #percent(adaptive.fewest_calls) to #percent(adaptive.most_calls) of the calls,
and gives up at most #num(adaptive.worst_loss, digits: 3) in kappa. On #count(racing.items) items of
RewardBench 2 @lail, GPT-5.4 picks the best of four responses
#percent(racing.one.accuracy, digits: 1) of the time from one grade each, and
#percent(racing.many.accuracy, digits: 1) from #racing.many.samples.
#claim(racing.many_minus_one.value < (racing.many.accuracy - racing.one.accuracy) / 2)[That too is
mostly broken ties]: if a tied top shares the credit, the difference is
#interval(racing.many_minus_one, digits: 3). Grading again only the responses within a point of the
leader takes #percent(racing.racing.reviews / racing.many.reviews) of the grades, and changes that shared
accuracy by #interval(racing.racing_minus_many, digits: 3).

#let targets = sections.labelling.targets
#let (lenient, strict) = (targets.first(), targets.last())
*Sharing the labelling.* People label a random #lenient.sample of PRD's #lenient.pairs pairs, and
the panel's most confident verdicts are accepted if that sample vouches for a target agreement, at
#percent(lenient.stated) confidence. A target of #percent(lenient.target) leaves
#percent(lenient.share_to_people) of the pairs to people, and one of #percent(strict.target) leaves
#percent(strict.share_to_people). Over #lenient.draws samples, the guarantee held at least
#percent(calc.min(..targets.map(row => row.held)), digits: 1) of the time at every target.

#let debate = sections.debate_rounds
*Debate.* In ScaleEval's #debate.pairs recorded debates, the speakers are unanimous on
#percent(debate.opening.consensus) of the pairs before they talk, and on #percent(debate.consensus)
after #debate.rounds rounds, for #ratio(debate.calls_per_pair, debate.opening.calls_per_pair) times the
calls. Without human labels we cannot say whether they are more often right.

= The runs

`dvc repro --force` replays these commands from recorded verdicts and cached replies, and
`widedeep paper` rebuilds this report. `paper/runs` holds each run's figures, under a fingerprint of
its settings, prompts and data.

#block(text(size: 7.5pt, {
  set par(justify: false)
  sections.values().map(section => section.commands).flatten().dedup().map(raw).join(linebreak())
}))

#tabulate(sections.published, "figures", size: 7.8pt, placement: none)[
  Published figures, and ours from the authors' released verdicts. A match needs the source's own way
  of counting. Where the inputs differ, part of them was not released: people's decisions on
  ScaleEval's split debates, and Zhu and Rao's generator. MT-Bench's votes are from third parties' copies.
] <published>

#let own = sections.values().filter(section => section.is_own)
#if own.len() > 0 [
  = Further experiments

  These are exploratory. Each effect sets a value of one setting against its first.

  #own.map(own-experiment).join()
]

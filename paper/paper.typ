// Build this with `widedeep paper`. Every result, and every word that states the direction of one,
// comes from build/content.json.
#import "layout.typ": own-experiment, plot, report, tabulate

#let sections = json("build/content.json")
#let study = sections.local_study
#let (english, chinese, written) = study
#let published = sections.published
#let width = sections.recorded_width
#let bias = sections.position_bias
#let panels = sections.panel_selection
#let length = sections.panel_length
#let ratings = sections.panel_ratings.summeval
#let racing = sections.recorded_racing
#let adaptive = sections.adaptive_width
#let regimes = sections.regime_map
#let labelling = sections.labelling
#let debate = sections.debate_rounds

#let sample(part) = if part.pairs == part.planned [#part.pairs] else [the first #part.pairs of #part.planned]
#let found(it) = if it.shows.starts-with("a ") [#it.shows (#it.by)] else { it.shows }
#let beside(place, baseline) = [#place.relation #baseline's #place.other]

#show: report.with(
  title: "What do more LLM judges buy?",
  subtitle: [A technical report of the `widedeep` project],
  abstract: [
    Wider panels and deeper networks of LLM judges are said to agree more with people. We test that
    against two cheap baselines: the best single judge, and always picking the longer response. In a
    study whose comparisons were fixed beforehand, we run WideDeep's network on #study.model, over
    #sample(english) English pairs, #sample(chinese) Chinese ones and #sample(written) with written
    reviews. Of
    #study.comparisons differences in Cohen's kappa, #study.tally. In English, four neurons in place
    of one show #found(english.width), a second layer #found(english.depth), generated roles
    #english.roles.shows, and averaging in place of voting #english.mean.shows. The widest network's kappa of #english.whole.kappa is
    #english.whole.relation a single judge's #english.whole.baseline, and #english.longer.relation
    the longer response's #english.longer_kappa. In Chinese, the network's #chinese.longer.kappa is
    #chinese.longer.relation the longer response's #chinese.longer_kappa. With written
    reviews and equal calls, the network's #written.sampling.kappa is #written.sampling.relation plain
    sampling's #written.sampling.baseline. Among judges that other papers recorded, the
    average of #width.prd.judges on PRD has kappa #width.prd.mean.kappa. That is
    #width.prd.against_best.relation #width.prd.best_judge's #width.prd.best_kappa alone, and
    #width.prd.mean.against_longer.relation the longer response's #width.prd.longer. Calibrating a
    panel on #panels.llmbar.labels human labels gives #panels.llmbar.kappa on LLMBar,
    #beside(panels.llmbar.best_single)[the best single judge] and
    #beside(panels.llmbar.longer)[the longer response]. On PRD it gives #panels.prd.kappa,
    #beside(panels.prd.best_single)[the best single judge] and
    #beside(panels.prd.longer)[the longer response]. With #racing.share_of_grades of the grades,
    racing picks the best of four responses #racing.racing.strict of the time, against
    #racing.many.strict with all. Everything here replays from cached replies, with no model.
  ],
)

= The question

A language model can say which of two responses it prefers, and a single such judge is known to be
swayed by order and by length @mtbench. The usual remedy is more calls. WideDeep @widedeep has the
model write roles for each pair, gives each role a "neuron", and adds a layer that reads their
reviews. It reports a kappa with human labels of #published.wide, against #published.narrow for one
narrow layer. ScaleEval @scaleeval lets three models debate. Zhu and Rao @calibration spend a few
human labels on weighting a panel.

We ask what width, depth, role generation and aggregation each do to agreement with people, to time
and to cost. A panel is worth its price only against what a user would otherwise do, so we report
the best single judge and the longer response beside it. @network runs the network itself, on a
small open model. @recorded asks the same of the larger models whose verdicts others released.

= Methods

*The network.* A review is one judge's opinion of one pair in one order, and every judge sees both
orders. A network of width $w$ and depth $d$, written $w times d$, makes $2 w d$ calls for a pair,
and one more if the model writes the roles. Roles are _generated_ for the pair, taken from a _fixed_
list, or left out (_none_). Each later neuron reads the whole layer before it. A neuron either
answers with one token, whose probabilities for first, second and tie we read, or writes a short
review with two scores. The prompts are our own. A failed call or unreadable reply is reported, and
is never a score or a tie.

*Aggregation.* Under _vote_, each neuron casts one vote from its two orders together, and the most
frequent is the verdict. Under _mean_, the verdict follows the mean scores; for recorded judges, which
give no scores, that is the sign of the sum of all votes. Under _swap_, a neuron's vote is a tie
unless both orders agree. A _calibrated_ panel chooses its judges, and a rule for combining them,
by cross-validation on a budget of human labels.

*The study.* The judge is #study.model @smollm3, run on a CPU. The _English_ part reads token
probabilities on #sample(english) pairs of LLMEval² @widedeep, drawn equally from its sources;
a few of them are in Chinese. The
_Chinese_ part does so on #sample(chinese) pairs of LFQA-E @lfqa, which domain experts labelled and
which stands in for WideDeep's unreleased Chinese set. The _written_ part has written reviews on
#sample(written) pairs of LLMEval². The last two take pairs of at most #chinese.max_chars
characters. Each sample is the head of one seeded, stratified queue. Prompts were chosen on other
pairs, and the prompts, samples and comparisons were committed before any result existed.

*Recorded judges.* PRD @prd has #width.prd.pairs pairs with human votes and #width.prd.judges
judges. LLMBar @llmbar has #width.llmbar.pairs pairs labelled by its authors, most of them built to
mislead, and #width.llmbar.judges judges, each a model with a prompt. It also recorded
#panels.llmbar_llmeval2.judges judges on a subset of LLMEval². JudgeBench @judgebench pairs a right
answer with a wrong one. SummEval @summeval has experts' ratings of summaries, and #ratings.judges
judges' ratings @alttest. Lail and Markham @lail recorded #racing.samples grades of each response
in RewardBench 2. As a check on our readers and measures, we recomputed the
#published.matchable published figures whose inputs were released, MT-Bench's @mtbench and PandaLM's
@pandalm among them: #published.matched round to the published value (@published).

*Statistics.* Kappa is over three outcomes, with a tie as the third. Brackets and bars are 95%
bootstrap intervals that resample whole questions. Differences are paired, on the pairs that both
runs judged. Where an interval includes zero, we give its upper end as the limit of what the change
can be worth. Calls and tokens are those of running a network alone, with no discount for shared
prefixes. Time is the model's, with each network run alone from an empty cache, on the
#study.timed_pairs pairs nearest to its sample's mean length (#study.machine).

= The WideDeep network <network>

== The committed comparisons

@committed holds all #study.comparisons of them: #study.tally. #study.found.join(" ") Each comparison departs
from the main network, which has generated roles, is $2 times 2$, and votes over all layers. That
network's kappa is #english.main.by in English, which is #english.main.relation chance, and
#chinese.main.by in Chinese, which is #chinese.main.relation chance.

#tabulate(study, "committed")[
  The comparisons that were committed beforehand. Calls, tokens and time are multiples of the
  baseline's. The intervals are not corrected for their number.
] <committed>

*Width.* In English, four neurons in place of one show #found(english.width), for
#english.width.tokens the tokens and #english.width.time the time. In Chinese, two in place of one
show #found(chinese.width). Time and tokens part ways because the neurons of a layer share the
pair's text, which the model reads once.

*Depth.* A second layer shows #found(english.depth) in English and #found(chinese.depth) in Chinese.
In English it takes #english.depth.time the time. A third layer shows #found(english.third_layer).

*Roles.* In English, generated roles show #found(english.roles) against none, and
#found(english.generation) against the fixed list, for #english.generation.time the time of the
latter. In Chinese they show #found(chinese.generation) against the fixed list.

*Aggregation* costs nothing. Against the vote, the mean shows #found(english.mean) in English and
#found(chinese.mean) in Chinese. The swap rule shows #found(english.swap) in English and
#found(chinese.swap) in Chinese. Counting the last layer alone shows #found(english.last_layer) in
English and #found(chinese.last_layer) in Chinese.

*The whole network.* In English, the $4 times 2$ network's kappa is #english.whole.relation that of
one role-less layer (#english.whole.by), for #english.whole.tokens the tokens. With token
probabilities that layer is a single judge asked in both orders. The network's kappa is
#english.longer.relation the longer response's #english.longer_kappa (#english.longer.by). In
Chinese, the main network's is #chinese.longer.relation the longer response's #chinese.longer_kappa
(#chinese.longer.by).

*Equal spend.* With written reviews, a $2 times 2$ network with fixed roles makes as many calls as
four samples of one judge. Its kappa of #written.sampling.kappa is #written.sampling.relation their
#written.sampling.baseline, with a difference of #written.sampling.by, and the longer response has
#written.longer_kappa. It takes #written.sampling.tokens their tokens and #written.sampling.time
their time, as its second layer quotes the first. The network votes and the samples are averaged, so
this compares two whole methods, and does not separate the layers and roles from the aggregation.

== Beside the published tables

@methods and @grid follow WideDeep's Tables 1 to 3, and @neurons its Figure 6. Their judge was
gpt-3.5-turbo, with other prompts on other samples, so the trends can be compared and the levels
cannot. Their tables give no intervals. Ours, in @neurons and @networks, show how far a figure can
move on a sample of this size.

#tabulate(study, "methods")[
  Accuracy / macro-F1 / kappa, in the layout of WideDeep's Table 1. _Theirs_ are published values, at
  unlimited width and on whole sets. Ours are at width 4 on our LLMEval² sample, and at width 2 in
  Chinese. A dash marks a value that the source lacks. Their Chinese results are for another task,
  the best of three responses.
] <methods>

#tabulate(study, "grid")[
  Accuracy / macro-F1 by depth and width, in the layout of WideDeep's Tables 2 and 3. _Theirs_ are
  published values, on their own draw of LLMEval² mini. Ours vote over all layers.
] <grid>

#plot(study, name: "neurons")[
  Accuracy against the number of neurons, width times depth, after WideDeep's Figure 6. The left
  panel plots the published values of @grid, as we lack those of the figure itself. Our networks vote,
  and the narrow layer averages.
] <neurons>

== Exploratory results

Nothing in this section was committed beforehand. @networks has every network under each rule. The
main network calls #english.ties of the English pairs a tie,
and #chinese.ties of the Chinese ones. Its neurons give the
same vote in both orders #english.consistent of the time in English and #chinese.consistent in
Chinese. With written reviews that share is #written.consistent. The share of failed reviews in the
worst run is #english.failed_reviews in English, #chinese.failed_reviews in Chinese and
#written.failed_reviews in the written part.

A sweep picks among all the cells. These are its answers in English and in Chinese, as `widedeep`
prints them, with each cell named by its settings:

#for own in study.answers.slice(0, calc.min(2, study.answers.len())) {
  quote(block: true, text(size: 8.5pt, par(justify: false)[
    #own.finding #own.evidence.at(0, default: none)
  ]))
}

#tabulate(study, "networks", size: 7.8pt)[
  Kappa of each network (width × depth) over all its layers, with its calls, tokens and seconds for a
  pair. Without roles and at depth 1, it is a single judge. Exploratory.
] <networks>

#if "roles" in study.figures [
  @roles shows the roles that the model wrote, after WideDeep's Figure 5. "#english.first_role.name"
  heads the list for #english.first_role.share of the English pairs, and a single role heads it for
  #chinese.first_role.share of the Chinese ones. Our prompt gives accuracy as its example of a role.
  A network of width 1 uses the first role alone, so this limits what generation can change.

  #plot(study, name: "roles")[
    The percentage of English pairs whose four roles include each of the most common ones, by task,
    with the number of pairs. Roles written in Chinese are left out. A blank is not among that task's eight commonest. Exploratory.
  ] <roles>
]

= Recorded judges <recorded>

These analyses use verdicts that were public before we began, and none was committed beforehand.

== Width and aggregation

For each pair we draw a panel of a given width from the recorded judges (@width). They are different
models and prompts, so this tests width and not WideDeep's network. On PRD, the average of all
#width.prd.judges has kappa #width.prd.mean.kappa, which is #width.prd.mean.against_one.relation the
#width.prd.random_judge of one judge drawn at random for each pair. But nobody picks a judge at
random. The best one in hindsight, #width.prd.best_judge, has #width.prd.best_kappa alone, and the
panel is #width.prd.against_best.relation it (#width.prd.against_best.by). The panel is
#width.prd.mean.against_longer.relation the longer response's #width.prd.longer
(#width.prd.mean.against_longer.by). On LLMBar, the average of #width.llmbar.judges has
#width.llmbar.mean.kappa: #width.llmbar.against_best.relation the #width.llmbar.best_kappa of the
best judge, #width.llmbar.best_judge, and #width.llmbar.mean.against_longer.relation the longer
response's #width.llmbar.longer.

#plot(width)[
  Agreement with people against the width of a random panel of recorded judges. The best single
  judge is chosen in hindsight, on the same pairs.
] <width>

The vote's kappa is #width.prd.vote_against_mean.relation the mean's on PRD
(#width.prd.vote_against_mean.by), and #width.llmbar.vote_against_mean.relation it on LLMBar
(#width.llmbar.vote_against_mean.by). The rules treat position bias differently. A judge that
contradicts itself across the orders votes "tie", and such votes can outnumber the rest, while in a
mean they cancel. Across #bias.judges combinations of judge and set, the share of pairs with the
same vote in both orders runs from #bias.least.consistent to #bias.most.consistent. The lean is
toward the first response in #bias.favour_first of them, and toward the second in
#bias.favour_second.

== Spending a few labels

We hold out half of the questions, spend a budget of labels from the rest on every choice, that of
the best single judge included, and average over #panels.splits splits (@panels). The splits
overlap, so these means have no intervals, and the words that compare them are no tests. With
#panels.llmbar.labels labels, the calibrated panel has kappa #panels.llmbar.kappa on LLMBar,
#beside(panels.llmbar.best_single)[the best single judge] and
#beside(panels.llmbar.longer)[the longer response]. On PRD it has #panels.prd.kappa,
#beside(panels.prd.best_single)[the best single judge] and
#beside(panels.prd.longer)[the longer response]. Calibration can count a misled judge in reverse,
which suits LLMBar's adversarial pairs and need not carry over to other data.

#plot(panels)[Kappa on held-out questions against the label budget: means over the splits.] <panels>

*Length* is a judge that costs nothing, and calibration can weigh it like any other (@length). With
it, the panel on PRD has #length.prd.kappa, #length.prd.without.relation its
#length.prd.without.other without, and #beside(length.prd.longer)[the longer response]. On
JudgeBench, whose labels are checked answers and not preferences, the panel with length has
#length.judgebench.kappa, #length.judgebench.without.relation its #length.judgebench.without.other
without. There the best single judge has #length.judgebench.best_single.other, and the longer
response #length.judgebench.longer.other.

#tabulate(length, "kappas")[
  Held-out kappa with #length.prd.labels labels, without and with the longer response as a member:
  means over #length.splits splits.
] <length>

*Ratings.* On SummEval, a panel calibrated on #ratings.labels labels misses the experts' mean rating
by an RMSE of #ratings.rmse. That error is #beside(ratings.best_single)[the best single judge], and
#beside(ratings.majority)[the plain average]. Calibration here also learns each criterion's usual
rating, which the baselines do not. A single summary has no longer response.

*The form of the rule.* Zhu and Rao ask when a joint table of vote patterns should replace a weighted
sum. Under their protocol, a table has the least test error in #regimes.real_wins of our
#regimes.real_cells real combinations of set and budget. On synthetic labels it does so at
#regimes.synthetic.additive budgets when the label follows a sum of the votes, and at
#regimes.synthetic.parity when it follows their parity.

== Saving calls

*Adaptive width.* A calibrated panel can ask its judges one at a time, and stop once the lead is
large enough. It then makes #adaptive.fewest_calls to #adaptive.most_calls of the calls of all
judges, and gives up at most #adaptive.worst_loss in kappa (@adaptive).

#tabulate(adaptive, "savings")[
  The calls made when stopping early, and held-out kappa with #adaptive.labels labels: means over
  #adaptive.splits splits.
] <adaptive>

*Racing.* On #racing.items items of RewardBench 2, GPT-5.4 picks the best of four responses
#racing.one.strict of the time from one grade each, and #racing.many.strict from #racing.samples. A
tied top counts as wrong there. If a tie shares the credit, the two are #racing.one.shared and
#racing.many.shared, and the extra grades show #found(racing.many_against_one). Racing grades again
only the responses within a point of the leader. For #racing.share_of_grades of the grades it is
right #racing.racing.strict of the time, and its shared accuracy is
#racing.racing_against_many.relation that of using all (#racing.racing_against_many.by). These records hold
no texts, so the longest response is unknown.

*Sharing the labelling.* People label a random #labelling.sample of PRD's #labelling.pairs pairs.
The panel's most confident verdicts are accepted if that sample vouches, at #labelling.stated
confidence, for a target agreement. A target of #labelling.lenient.target leaves
#labelling.lenient.to_people of the pairs to people, the sample included, and one of
#labelling.strict.target leaves #labelling.strict.to_people. Over #labelling.draws samples, the
guarantee held at least #labelling.least_held of the time at every target.

*Debate.* In ScaleEval's #debate.debates recorded debates, the speakers are unanimous on
#debate.opening of the pairs before they talk, and on #debate.final after #debate.rounds rounds, for
#debate.final_calls calls a pair in place of #debate.opening_calls. Without human labels we cannot
say whether they are more often right.

= Limits

#if not study.is_complete [
  - *The study is not complete.*
    #for (name, part) in (English: english, Chinese: chinese, written: written) {
      if part.pairs != part.planned [The #name part has #sample(part) pairs. ]
    }
    Machine time set that, and no result did. An unfinished part's figures are interim: its
    committed test is the one on the whole sample.
]
- *One small model.* A network can only combine what its neurons see. Our intervals bound what it
  does for #study.model with these prompts, and say nothing of a larger model. Token probabilities
  also give a later layer its peers' numbers without their reasons, which only the written part has.
  The replies were computed in bfloat16, float32 or, for about a quarter of the written reviews, 16-bit integers, which
  round differently.
- *WideDeep's own figures are not reproduced.* Its judge is retired, its outputs cannot be obtained,
  and its Chinese set was not released. Its values here come from a text conversion of the paper,
  which we could not check against the PDF. The repository has its protocol as one experiment, for
  anyone with a hosted model.
- *Many comparisons.* Of twenty intervals around no effect, about one excludes zero by chance. A
  finding whose interval ends near zero should be read as a hint.
- *Times are rough.* Each was measured once, on few pairs and a shared machine, so a narrow network
  can come out with more time than a wide one. Writing the roles costs less a pair in larger batches.
  A hosted model answers a layer's calls at once, and bills by the token.
- *The recorded judges are mostly older models, and human labels are noisy.* Two of PRD's voters
  agree #labelling.people of the time. Our panel selection was developed on other splits of the same
  sets, so expect somewhat less on new data.

= Conclusion

For #study.model on #english.pairs English pairs, width shows #found(english.width) in kappa, a second layer
#found(english.depth), generated roles #english.roles.shows, and averaging in place of voting
#english.mean.shows. The widest network's kappa is #english.whole.relation a single judge's, for #english.whole.time the time. In Chinese,
generated roles show #chinese.generation.shows against fixed ones, and the main network's kappa is
#chinese.longer.relation the longer response's. At equal calls, on #sample(written) pairs, the
network's is #written.sampling.relation plain sampling's (#written.sampling.by).

Among recorded judges, a plain average of all is #width.prd.against_best.relation the best of them
on PRD, and #width.llmbar.against_best.relation the best on LLMBar. With #panels.llmbar.labels human
labels, a calibrated panel's kappa is #panels.llmbar.best_single.relation the best judge's on
LLMBar and #length.judgebench.best_single.relation it on JudgeBench, and on PRD it is
#panels.prd.longer.relation the longer response's. So before paying for more calls, label a hundred
pairs of your own, and measure each single judge and the longer response on them. A panel's figure
means little without those two beside it.

#place.flush()

#[
  #show bibliography: set text(size: 8.5pt)
  #show bibliography: set par(justify: false, spacing: 0.6em)
  #bibliography("references.bib", title: "References", style: "ieee")
]

#counter(heading).update(0)
#set heading(numbering: "A.1", supplement: "Appendix")

= The runs

`dvc repro --force` replays these commands from recorded verdicts and cached replies, and
`widedeep paper` rebuilds this report. `paper/runs` holds each run's figures, under a fingerprint of
its settings, prompts and data.

#block(text(size: 7.5pt, {
  set par(justify: false)
  sections.values().map(section => section.commands).flatten().map(raw).join(linebreak())
}))

#tabulate(published, "figures", size: 7.8pt, placement: none)[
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

// Build this with `widedeep paper`. Every number comes from build/content.json, and every claim in
// words stands in a `claim`, beside the condition that the numbers must meet.
#import "claims.typ": *
#import "layout.typ": plot, report, tabulate

#let sections = json("build/content.json")
#let gain = sections.gain_by_independence
#let first = sections.local_study
#let second = sections.second_study
#let labels = sections.what_labels_buy
#let published = sections.published

#let (mixed, chinese, written) = first
#let (single, widest) = (mixed.networks.none-2x1, mixed.networks.generated-4x2)
#let (one-layer, main) = (mixed.networks.generated-2x1, mixed.networks.generated-2x2)
#let chinese-main = chinese.networks.generated-2x2
#let (en, zh) = (second.english, second.chinese)
#let ours(key) = gain.ours.map(network => network.at(key))
#let (prd, llmbar, judgebench) = gain.panels

#let grows = gain.overall.auc_over_typical > 0.5 and gain.overall.kappa_over_typical > 0.3
#let not-over-best = calc.max(gain.overall.auc_over_best, gain.overall.kappa_over_best) < 0.3
#let under-two = calc.max(..ours("effective")) < 2
#let depth-is-ties = shows-gain(mixed.differences.depth) and mixed.differences.depth_mean.value <= 0
#let measures-length = chinese.networks.values().all(network => "length" in network.mean.flags)
#let none-gains = (en, zh).all(part => part.committed.values().all(comparison =>
  not shows-gain(comparison.auc) and not shows-gain(comparison.kappa)))
#let past-the-best(panel) = panel.kappa > panel.best_single_kappa + 0.05

#show: report.with(
  title: "When do more LLM judges pay?",
  subtitle: [A technical report of the `widedeep` project],
  abstract: [
    #claim(grows and under-two)[More LLM judges pay as far as they differ, and one model's roles and
    layers hardly do.] We count how many independent judges a network is worth, for
    #gain.ours.len() networks of small open models and #gain.panels.len() panels that others
    recorded. #claim(grows)[The gain over a typical member rises with that number] (rank
    correlation #num(gain.overall.auc_over_typical) in AUC).
    #claim(not-over-best)[The gain over the best member barely does.] Our networks, of up to
    #calc.max(..ours("neurons")) neurons, are worth #span(ours("effective"), digits: 1) judges.
    The widest makes #ratio(widest.vote.calls, single.vote.calls) times one judge's calls, for a
    difference in kappa of #interval(mixed.differences.whole).
    #claim(depth-is-ties)[An apparent gain from depth comes from breaking a vote's ties], and
    #claim(measures-length)[in Chinese the judge measures length]. In a second study, on
    #count(en.pairs + zh.pairs) fresh pairs, #claim(none-gains)[neither roles made to differ nor a second
    model shows a gain].
    Different judges are also unequal ones, so it takes labels to use them: on LLMBar,
    #labels.labels labels take a panel's kappa from #num(labels.panels.llmbar.majority_kappa) to
    #num(labels.panels.llmbar.kappa), #claim(past-the-best(labels.panels.llmbar))[past the best
    single judge]. Every result replays from cached replies.
  ],
)

= The question

A language model can say which of two responses it prefers, but its verdict moves with their order
and their length @mtbench. The usual remedy is to ask more often. WideDeep @widedeep makes a network
of the calls: the model writes roles for each pair, a "neuron" judges from each role, and a second
layer reads the first layer's reviews and judges again. Its authors report a kappa with human labels
of #num(published.wide), against #num(published.narrow) for one narrow layer. ScaleEval @scaleeval
lets three models debate, and Zhu and Rao @calibration spend a few human labels on weighting a panel.

Each of these multiplies the bill, so a user needs to know when it is worth paying. Averaging can
cancel only the errors that its members do not share. That suggests a count more useful than width
or depth: how many _independent_ judges a network amounts to. We show that this count tracks what
averaging achieves (@independence), that roles and layers add little to it (@first, @second), and
what to buy instead (@cost, @labels).

= Judges, data and measures

*Networks.* Every neuron sees the pair in both orders, so a network of width $w$ and depth $d$,
written $w times d$, makes $2 w d$ calls, and one more if the model writes the roles. Roles are
_generated_ for the pair, taken from a _fixed_ list, or left out. A neuron answers with one token,
whose probabilities we read, or writes a short review with two scores. Its _lead_ is how far it
puts one response in front, averaged over the orders. The _mean_ decides by the neurons' average
lead. The _vote_ counts one ballot a neuron, and calls a draw a tie. Under _swap_, a neuron also
votes for a tie unless its two orders agree. A failed call is reported, and is never a score or a tie.

*Two studies.* We run SmolLM3-3B @smollm3 on a CPU, over pairs of LLMEval² @widedeep and of the
Chinese part of LFQA-E @lfqa, which domain experts labelled. Each study's prompts were chosen on
other pairs, and its prompts, samples and comparisons were committed before any result existed.
Everything else in this report is exploratory.

*Recorded judges.* For larger models, and for panels of different models, we use verdicts that
others released: PRD @prd, PandaLM @pandalm, JudgeBench @judgebench, and LLMBar @llmbar, whose pairs
are mostly built to mislead and whose judges also saw a part of LLMEval². To check our readers and
measures we recomputed #published.matchable figures that were published with such verdicts, and
#published.matched round to the published value (@published).

*Measures.* Cohen's kappa is over three outcomes, with a tie as the third. AUC is how often the lead
ranks a pair that people gave to one side in front of a pair that they gave to the other, so it needs no
rule for ties. The _effective number_ of $n$ judges is $n^2 slash sum_(i, j) r_(i j)^2$, where
$r_(i j)$ is the correlation of two judges' leads over the pairs. It is 1 for copies and $n$ for
uncorrelated judges, and takes no labels. Brackets hold 95% bootstrap intervals that resample whole
questions, and differences are paired.

= What averaging achieves follows independence <independence>

#plot(gain, placement: top)[
  The gain of a mean over one of its own first-layer members, against the number of independent
  judges that it is worth. "Typical" is the members' average figure, and "best" is chosen in
  hindsight. Each point uses the pairs that all its members judged.
] <gain>

@gain puts all our networks and all the recorded panels on one axis. On the left,
#claim(grows)[the gain over a typical member rises with the effective number], with a rank correlation of
#num(gain.overall.auc_over_typical) in AUC and #num(gain.overall.kappa_over_typical) in kappa. The
dull explanation would be that wide panels simply have more of both. So we drew #gain.smaller
smaller panels from the recorded judges, and compared those of one width on one set.
#claim(gain.at_one_width.auc_over_typical > 0.5)[The relation remains], with a median correlation of
#num(gain.at_one_width.auc_over_typical) in AUC. #claim(gain.among_ours.auc_over_typical > 0.3)[It
also holds among our own networks] (#num(gain.among_ours.auc_over_typical)).
#claim(gain.overall.kappa_over_typical < gain.overall.auc_over_typical)[It is looser in kappa], where
it matters how often a panel of hard votes happens to draw.

But nobody picks a judge at random, and on the right #claim(not-over-best)[little of the relation is left]
(#num(gain.overall.auc_over_best) in AUC, #num(gain.overall.kappa_over_best) in kappa).
#claim(gain.at_one_width.auc_over_best < 0)[At one width it reverses]
(#num(gain.at_one_width.auc_over_best)), because a judge can differ from its peers just by being
poor. #claim(gain.with_spread < -0.5)[The wider the gap between a panel's best and worst member, the
more its mean loses to the best] (#num(gain.with_spread)). LLMBar's #llmbar.neurons judges are
#claim(gain.panels.values().all(panel => panel.effective <= llmbar.effective))[the most independent
that we have], and #claim(llmbar.kappa_over_best < 0)[their mean falls short of the best of them] by
#num(-llmbar.kappa_over_best) in kappa. On PRD, the mean of #prd.neurons models
#claim(shows-neither(sections.recorded_width.prd.best_minus_all))[cannot be told from GPT-4 alone],
which differs from it by #interval(sections.recorded_width.prd.best_minus_all).

So a plain average has two ways of not paying. Its members may be unequal, which labels can mend
(@labels). Or they may be nearly one judge, like our networks at the left edge of @gain.
#claim(under-two)[None of those is worth two judges], and the most that one adds to its best neuron's
kappa is #num(calc.max(..ours("kappa_over_best"))). The next two sections ask why.

= First study: one model is nearly one judge <first>

The first study varies width, depth, roles and aggregation around a _main_ network, which has
generated roles, is $2 times 2$, and votes. It has three parts. The _mixed_ part reads token
probabilities on #mixed.pairs pairs, drawn equally from the #main.vote.by_source.len() sources of
LLMEval², of which three are not in English. The _Chinese_ part does so on #chinese.pairs pairs of
LFQA-E, and the _written_ part has written reviews on #written.pairs pairs of LLMEval². Those two
take pairs of at most #chinese.max_chars characters.

#let copies(network) = claim("copying" in network.mean.flags)[
  Layer 2 repeats layer 1 ($r = #num(network.follows_first_layer)$)]
#let echoes(network) = claim("same_roles" in network.mean.flags)[
  One first role in #percent(network.mean.flags.same_roles) of pairs]
#let by-length = claim(measures-length)[Every neuron follows length]
#let swap-ties(network) = [It ties #network.swap.ties pairs, #network.swap.right_ties rightly]
#let explanations = (
  width-Mixed: [Worth #num(widest.effective, digits: 1) judges, against
    #num(mixed.networks.generated-1x2.effective, digits: 1)],
  width-Chinese: by-length,
  depth-Mixed: claim(depth-is-ties)[One layer's vote has #one-layer.vote.ties ties],
  depth-Chinese: claim("position" in chinese-main.mean.flags)[Layer 2 follows position],
  third_layer-Mixed: [#mixed.differing.third_layer_mean averaged verdicts change],
  roles-Mixed: echoes(main),
  generation-Mixed: claim(mixed.networks.fixed-2x2.effective > 0.9 * main.effective)[
    Fixed roles are as independent],
  generation-Chinese: [It rests on #chinese.differing.generation verdicts],
  mean-Mixed: [Four ballots tie on only #main.vote.ties pairs],
  mean-Chinese: by-length,
  swap-Mixed: swap-ties(main),
  swap-Chinese: swap-ties(chinese-main),
  last_layer-Mixed: copies(main),
  last_layer-Chinese: copies(chinese-main),
  whole-Mixed: [#widest.neurons neurons are worth #num(widest.effective, digits: 1)],
  longer-Mixed: claim(single.mean.kappa.low > mixed.longer_kappa)[One judge beats it too],
  longer-Chinese: by-length,
  sampling-Written: [A vote is set against a mean],
)
#tabulate(first, "committed", size: 7.6pt,
  beside: ([What explains it], first.committed.map(row => explanations.at(row.key))),
)[
  The first study's committed differences in kappa, each departing from the main network. The
  intervals are not corrected for their number. The last two columns were added afterwards.
] <committed>

Of the #first.committed.len() committed comparisons in @committed,
#first.committed.filter(shows-gain).len() show a rise in kappa and
#first.committed.filter(shows-loss).len() a fall. Taken at face value, they say that
#claim(shows-gain(mixed.differences.width) and shows-gain(mixed.differences.depth))[width and depth
both help]. The reviews behind them say something else.

*Depth breaks ties.* A neuron votes for a tie if that is its likeliest answer, and two neurons draw
whenever they disagree. One layer therefore calls
#one-layer.vote.ties pairs a tie, and people agree on #one-layer.vote.right_ties of them. A second
layer adds ballots, and so does away with some of those ties, but the mean does that for nothing.
With both sides averaged, #claim(depth-is-ties)[the gain from depth disappears]:
#interval(mixed.differences.depth_mean). The second layer's leads correlate with the first's at
#num(main.follows_first_layer). They do rank the pairs a little differently, and AUC moves from
#num(one-layer.auc) to #num(main.auc), so the second study tests depth again.
#claim(mixed.differences.width_mean.value > 0.04)[Width keeps most of its gain under the mean]
(#interval(mixed.differences.width_mean, digits: 3)), and it is the change that adds independence.

*Generated roles echo the prompt.* Our prompt gave accuracy as its example of a role, and the model
handed it back. The commonest first role is that of #percent(main.mean.flags.same_roles) of the
mixed pairs, and of #percent(chinese-main.mean.flags.same_roles) of the Chinese ones (@roles). The call that
writes roles thus buys a fixed list, and takes the main network
#ratio(main.seconds, mixed.networks.fixed-2x2.seconds) times as long.

*In Chinese, the judge measures length.* The main network's lead correlates with the log of the
length ratio at #num(chinese-main.follows_length), and people's labels at
#num(chinese-main.people_follow_length). Of the #chinese-main.shorter_wins pairs that people gave to
the shorter response, its mean gets #chinese-main.shorter_wins_right right. Even its kappa of
#num(chinese-main.vote.kappa.value) #claim("pooled" in chinese-main.vote.flags)[comes from pooling two
sources], as within them it is #num(chinese-main.vote.flags.pooled). Every pair has a reference
answer, which this study did not show.

*Written reviews are copied.* Reasons might give a second layer more to work with than
probabilities do. But #percent(written.networks.fixed-2x2.mean.flags.copying) of its reviews repeat a
pair of scores from the first layer, and it mends #written.networks.fixed-2x2.mended verdicts and
breaks #written.networks.fixed-2x2.broken. #claim(shows-loss(written.differences.sampling))[The
network's committed loss] to four samples of one judge, at equal calls, sets a vote against a mean.
With both averaged, #claim(shows-neither(written.differences.sampling_mean))[they cannot be told
apart]: #interval(written.differences.sampling_mean).

= Second study: neurons made to differ <second>

If sameness is what holds a network back, then making its neurons differ should pay. The second study
tries three ways, on fresh pairs: #en.pairs from the English sources of LLMEval², of at most
#count(en.max_chars) characters, and #zh.pairs Chinese ones. A generated role is now a point that
a good response must get right in this case, with no example to copy, and a second layer is asked
what the first missed. One neuron can be a second model, Granite 3.3 2B @granite. And in Chinese the
judge is shown the reference answer. Every network has width 2 and averages token probabilities.
#claim(none-gains)[None of the committed comparisons shows a gain] (@second-committed).

#tabulate(second, "committed")[
  The second study's committed comparisons. All the intervals of one measure hold at once 95% of the
  time (Bonferroni).
] <second-committed>

#let (single: plain-judge, fixed, generated, deep, granite, both_models) = en.arms
#let (hellaswag, ..other-sources) = plain-judge.by_source
#let as-large = other-sources.values().filter(source => source.pairs == hellaswag.pairs)
*In English the neurons differ, and it is not enough* (@english). Two fixed roles are worth
#num(fixed.effective, digits: 1) judges, two models #num(both_models.effective, digits: 1) and two
generated roles #num(generated.effective, digits: 1).
#claim(fixed.auc_over_typical < both_models.auc_over_typical and both_models.auc_over_typical < generated.auc_over_typical)[
What averaging adds to a typical member's AUC follows that order], from
#num(fixed.auc_over_typical, digits: 3) to #num(generated.auc_over_typical, digits: 3). But the
independence has a price. #claim(generated.member_auc < fixed.member_auc)[A neuron that looks at one
point sees less]: its AUC is #num(generated.member_auc), against #num(fixed.member_auc) for a fixed
role, so #claim(calc.abs(generated.auc.value - fixed.auc.value) < 0.01)[the mean only wins back what
the roles gave up]. #claim(granite.auc.value < both_models.auc.value and both_models.auc.value < fixed.auc.value)[The
AUC of two models together lands between their own.] The second layer #claim(deep.follows_first_layer > 0.8)[still
follows the first] ($r = #num(deep.follows_first_layer)$), and mends #deep.mended verdicts while it breaks
#deep.broken. The intervals leave room for a gain in kappa of at most
#num(calc.max(..en.committed.values().map(comparison => comparison.kappa.high))). The data matter far
more than the network: one judge has a kappa of #num(hellaswag.kappa) on HellaSwag's sentence endings,
and of #span(as-large.map(source => source.kappa)) on the other sources of that size.

#tabulate(second, "english")[
  The English part: the independent judges that each is worth, its agreement, its calls and tokens
  for a pair, and what the diagnosis flags. The model is SmolLM3 unless named.
] <english>

#let zh-judges = zh.arms.values().filter(arm => arm.calls > 0)
#let (shown, overlap) = (zh.arms.generated, zh.arms.overlap)
*In Chinese, a reference does not free the judge from length* (@chinese). We had hoped for a network
that follows neither length nor position, and there is none.
#claim(zh-judges.all(arm => "length" in arm.flags))[Every judge of either model is flagged for length],
with correlations of #span(zh-judges.map(arm => arm.follows_length)), where people's labels have
#num(shown.people_follow_length). Of the #shown.shorter_wins pairs that people gave to the shorter
response, generated roles get #shown.shorter_wins_right right with the reference, and
#zh.arms.no_reference.shorter_wins_right without. #claim(zh-judges.all(arm => arm.effective < 1.2))[A
bias that all neurons share also makes them one judge], whatever their roles and models.
Their kappas run from #span(zh-judges.map(arm => arm.kappa.value)), but
#claim(zh-judges.all(arm => arm.sources.values().all(source => shows-neither(source.kappa))))[within a source none can be told from
chance]. #claim(zh-judges.all(arm => arm.auc.value < overlap.auc.value + 0.01) and overlap.flags.len() == 0)[A
rule that takes no model has as high an AUC, and no flag]: picking the response that overlaps more with the
reference has a kappa of #interval(overlap.kappa).

#tabulate(second, "chinese", size: 7.8pt)[
  The Chinese part, with kappa over all pairs and within each source: a person's answer against a
  model's, or two models' answers.
] <chinese>

= Agreement against cost <cost>

#plot(sections.agreement_by_cost)[
  Kappa against the tokens that a judge reads and writes, with no discount for shared prefixes. Every
  network averages. The tuned judges' kappas are on held-out pairs, as means over
  #labels.tuning_splits splits, and the others' are on all pairs, with 95% intervals.
] <priced>

#let cheap = mixed.networks.fixed-2x1
@priced shows what the extra calls buy. In the first study,
#claim(single.mean.kappa.value - mixed.longer_kappa > 3 * (widest.mean.kappa.value - single.mean.kappa.value))[
nearly all the distance from length to the widest network is covered by one judge], asked in both
orders. It has a kappa of #num(single.mean.kappa.value) for #count(single.mean.calls) calls a pair. The
$4 times 2$ network has #num(widest.mean.kappa.value) for #count(widest.mean.calls), and
#claim(cheap.mean.kappa.value >= widest.mean.kappa.value)[two fixed roles in one layer do as well], with
#num(cheap.mean.kappa.value) for #count(cheap.mean.calls). Against the single judge, the wide network takes
#ratio(widest.mean.tokens, single.mean.tokens) times the tokens, which is what a hosted model bills.
On our CPU it takes only #ratio(widest.seconds, single.seconds) times as long, because the neurons
share the pair's text and the model reads it once.

The second study repeats the picture. In English, two layers of generated roles take
#ratio(deep.tokens, plain-judge.tokens) times one judge's tokens and
#claim(calc.abs(deep.kappa.value - plain-judge.kappa.value) < 0.02)[end where it began], at
#num(deep.kappa.value) against #num(plain-judge.kappa.value). Tuning on #labels.labels labels adds no call.
It takes one judge to #num(labels.tuned.single.after) and one layer of generated roles to
#num(labels.tuned.generated.after), #claim(("single", "generated").all(arm =>
  0 < labels.tuned.at(arm).gain and labels.tuned.at(arm).gain < labels.tuned.at(arm).spread))[gains smaller
than their spread between splits].

= What #labels.labels labels buy <labels>

#let (tuned, panels) = labels
We spend #labels.labels human labels on every choice, and measure on other questions (@bought). A
panel's labels choose its judges and their weights. A single judge's labels try a threshold, a band
of ties for each source, and two free signals: length, and overlap with a reference answer. A step is
kept only if cross-validation favours it. Beside the pairs, we tune on three sets that people labelled
pass or fail: short answers @nq301, Chinese comments @cold and transcripts of consultations @clinical.

#tabulate(labels, "kappas")[
  Held-out kappa without and with labels: means over #labels.panel_splits splits for the panels, and
  #labels.tuning_splits for the rest. Without labels a panel takes its majority. "One judge" is the one
  that the same labels choose. The splits overlap, so the means have no intervals.
] <bought>

*Labels turn independence into agreement.* The two most independent panels are
#claim(llmbar.kappa_over_best < -0.1 and judgebench.kappa_over_best < -0.1)[those whose mean lost
most] in @gain. Weighted, #claim(past-the-best(panels.llmbar) and past-the-best(panels.judgebench))[both
beat the best single judge]: #num(panels.llmbar.kappa) against #num(panels.llmbar.best_single_kappa) on
LLMBar, and #num(panels.judgebench.kappa) against #num(panels.judgebench.best_single_kappa) on
JudgeBench. Some of the first comes from counting a misled judge in reverse, which need not carry over
to other data. PRD is the exception: there #claim(panels.prd.longer_kappa > labels.with_length.prd.kappa
and panels.prd.longer_kappa > panels.prd.kappa)[the longer response beats the panel], even when length is
offered as a member.

*Labels must bring a judge something new.* On NQ301 that is
#claim(shows-gain(tuned.nq301.steps.overlap))[overlap with the reference], which takes SmolLM3 from
#num(tuned.nq301.before) to #num(tuned.nq301.after), #claim(tuned.nq301.after < tuned.nq301_gpt4.before)[still
short of GPT-4's] #num(tuned.nq301_gpt4.before). On COLD it is
#claim(shows-gain(tuned.cold.steps.threshold))[a threshold], since the untuned judge passes nearly every
comment. #claim(tuned.first_study.gain < 0.02)[The $4 times 2$ network gains nothing]. We also let the
model rewrite its prompt from the labels, with examples or with guidelines, and
#claim(("nq301", "cold", "asr_clinical").all(name => ("examples", "guidelines").all(step =>
  not shows-gain(tuned.at(name).steps.at(step)))))[neither showed a gain on any set].

= Limits

- *Small models, short pairs.* A larger model may play its roles more distinctly, and its second
  layer may do more than copy. The effective number needs no labels, so that is cheap to check.
  WideDeep's own judge is retired and its outputs were not released, so we neither reproduce nor
  refute its figures (@original).
- *The points of @gain are not independent.* Networks share neurons and pairs, so the correlations
  describe them and are no tests. The best member is flattered by hindsight. And good judges
  correlate by being right, so a low effective number is bad news only for judges that often err.
- *The explanations came after the results,* and only the committed comparisons are tests. Three
  of the tuning rules were changed after a first look at these sets, and the choice of panels was
  developed on other splits of theirs, so expect somewhat less on new data.
- *Labels are noisy, and sources differ.* Two of PRD's voters agree
  #percent(sections.labelling.targets.first().people_with_each_other) of the time. The widest network's kappa by
  source runs from #span(widest.vote.by_source.values().map(source => source.kappa)), on few pairs each.
- *Times are rough.* Each network ran once from an empty cache, on #first.timed_pairs pairs
  (#first.machine). Replies were computed in several number formats, which round differently, so a
  replay is exact and a fresh run is not.

= What to do

Start with one judge in both orders, and set the longer response beside it. Average token
probabilities, and do not vote. Before adding a neuron or a layer, count on a few unlabelled pairs
how many independent judges you would have, and check that they follow neither length nor position:
`widedeep` prints both with every run that needs it. If the count stays near one, keep the money. If
it does not, label a hundred pairs, since without them you cannot tell a different judge from a poor one.

#place.flush()
#[
  #show bibliography: set text(size: 8.5pt)
  #show bibliography: set par(justify: false, spacing: 0.6em)
  #bibliography("references.bib", title: "References", style: "ieee")
]

#context [#metadata(here().page()) <last-page>]
#pagebreak(weak: true)
#include "appendix.typ"

# A stage for each experiment that the paper reads. None calls a model: see docs/research.md.
# cache/ is no dependency, because adding replies changes no earlier result.
vars:
  - track: widedeep paper --track-only replay=true cache_dir=cache tracker=none

stages:
  recorded_width:
    cmd: ${track} experiments=recorded_width
    deps:
      - data/prd
      - data/llmbar
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/recorded_width.yaml:
      - conf/data/prd.yaml:
      - conf/data/llmbar.yaml:
      - conf/judge/recorded.yaml:
      - conf/aggregation/vote.yaml:
      - conf/aggregation/mean.yaml:
    outs:
      - paper/runs/recorded_width/results.json: &in_git {cache: false, persist: true}
    metrics:
      - paper/runs/recorded_width/metrics.json: *in_git
    plots:
      - paper/runs/recorded_width/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: width, y: kappa}

  position_bias:
    cmd: ${track} experiments=position_bias
    deps:
      - data/prd
      - data/llmbar
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/position_bias.yaml:
      - conf/study/position_bias.yaml:
    outs:
      - paper/runs/position_bias/results.json: *in_git
    metrics:
      - paper/runs/position_bias/metrics.json: *in_git
    plots:
      - paper/runs/position_bias/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: lean, y: consistent}

  panel_selection:
    cmd: ${track} experiments=panel_selection
    deps:
      - data/prd
      - data/llmbar
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/panel_selection.yaml:
      - conf/study/panel_selection.yaml:
    outs:
      - paper/runs/panel_selection/results.json: *in_git
    metrics:
      - paper/runs/panel_selection/metrics.json: *in_git
    plots:
      - paper/runs/panel_selection/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: labels, y: kappa}

  adaptive_width:
    cmd: ${track} experiments=adaptive_width
    deps:
      - data/prd
      - data/llmbar
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/adaptive_width.yaml:
      - conf/study/adaptive_width.yaml:
    outs:
      - paper/runs/adaptive_width/results.json: *in_git
    metrics:
      - paper/runs/adaptive_width/metrics.json: *in_git
    plots:
      - paper/runs/adaptive_width/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: share_of_calls, y: kappa}

  regime_map:
    cmd: ${track} experiments=regime_map
    deps:
      - data/prd
      - data/llmbar
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/regime_map.yaml:
      - conf/study/regime_map.yaml:
    outs:
      - paper/runs/regime_map/results.json: *in_git
    metrics:
      - paper/runs/regime_map/metrics.json: *in_git
    plots:
      - paper/runs/regime_map/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: labels, y: test_mse}

  labelling:
    cmd: ${track} experiments=labelling
    deps:
      - data/prd
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/labelling.yaml:
      - conf/study/labelling.yaml:
    outs:
      - paper/runs/labelling/results.json: *in_git
    metrics:
      - paper/runs/labelling/metrics.json: *in_git
    plots:
      - paper/runs/labelling/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: target, y: share_to_people}

  debate_rounds:
    cmd: ${track} experiments=debate_rounds
    deps:
      - data/scaleeval
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/debate_rounds.yaml:
      - conf/study/debate_rounds.yaml:
    outs:
      - paper/runs/debate_rounds/results.json: *in_git
    metrics:
      - paper/runs/debate_rounds/metrics.json: *in_git
    plots:
      - paper/runs/debate_rounds/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: rounds, y: consensus}

  published:
    cmd: ${track} experiments=published study.extended=true
    deps:
      - data/mtbench
      - data/pandalm
      - data/prd
      - data/llmbar
      - data/scaleeval
      - data/judgebench
      - data/summeval
      - data/rewardbench2
      - src/widedeep/research/published.yaml
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/published.yaml:
      - conf/study/published.yaml:
    outs:
      - paper/runs/published/results.json: *in_git
    metrics:
      - paper/runs/published/metrics.json: *in_git
    plots:
      - paper/runs/published/plot.csv:
          {<<: *in_git, template: bar_horizontal, x: ours, y: key}

  single_judges:
    cmd: ${track} experiments=single_judges
    deps:
      - data/prd
      - data/llmbar
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/single_judges.yaml:
      - conf/data/prd.yaml:
      - conf/data/llmbar.yaml:
      - conf/judge/recorded.yaml:
      - conf/aggregation/mean.yaml:
    outs:
      - paper/runs/single_judges/results.json: *in_git
    metrics:
      - paper/runs/single_judges/metrics.json: *in_git
    plots:
      - paper/runs/single_judges/plot.csv:
          {<<: *in_git, template: bar_horizontal, x: kappa, y: series}

  recorded_racing:
    cmd: ${track} experiments=recorded_racing
    deps:
      - data/rewardbench2
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/recorded_racing.yaml:
      - conf/data/rewardbench2.yaml:
      - conf/judge/recorded.yaml:
      - conf/aggregation/vote.yaml:
    outs:
      - paper/runs/recorded_racing/results.json: *in_git
    metrics:
      - paper/runs/recorded_racing/metrics.json: *in_git
    plots:
      - paper/runs/recorded_racing/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: calls, y: accuracy}

  panel_length:
    cmd: ${track} experiments=panel_length
    deps:
      - data/prd
      - data/llmbar
      - data/judgebench
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/panel_length.yaml:
      - conf/study/panel_selection.yaml:
    outs:
      - paper/runs/panel_length/results.json: *in_git
    metrics:
      - paper/runs/panel_length/metrics.json: *in_git
    plots:
      - paper/runs/panel_length/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: longer_kappa, y: kappa}

  panel_ratings:
    cmd: ${track} experiments=panel_ratings
    deps:
      - data/summeval
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/panel_ratings.yaml:
      - conf/study/panel_selection.yaml:
    outs:
      - paper/runs/panel_ratings/results.json: *in_git
    metrics:
      - paper/runs/panel_ratings/metrics.json: *in_git
    plots:
      - paper/runs/panel_ratings/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: labels, y: rmse}

  study_english:
    cmd: ${track} experiments=study_english data.limit=300
    deps:
      - data/llmeval2
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/widedeep
      - experiments/first_prompts
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/study_english.yaml:
      - conf/data/llmeval2.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/roles/generated.yaml:
      - conf/roles/fixed.yaml:
      - conf/roles/none.yaml:
      - conf/aggregation/vote.yaml:
      - conf/aggregation/mean.yaml:
      - conf/aggregation/swap.yaml:
    outs:
      - paper/runs/study_english/results.json: *in_git
      - paper/runs/study_english/verdicts.json: *in_git
    metrics:
      - paper/runs/study_english/metrics.json: *in_git
    plots:
      - paper/runs/study_english/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: calls, y: kappa}

  study_chinese:
    cmd: ${track} experiments=study_chinese data.limit=100
    deps:
      - data/lfqa_zh
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/widedeep
      - experiments/first_prompts
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/study_chinese.yaml:
      - conf/data/chinese.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/roles/generated.yaml:
      - conf/roles/fixed.yaml:
      - conf/aggregation/vote.yaml:
      - conf/aggregation/mean.yaml:
      - conf/aggregation/swap.yaml:
    outs:
      - paper/runs/study_chinese/results.json: *in_git
      - paper/runs/study_chinese/verdicts.json: *in_git
    metrics:
      - paper/runs/study_chinese/metrics.json: *in_git
    plots:
      - paper/runs/study_chinese/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: calls, y: kappa}

  study_written:
    cmd: ${track} experiments=study_written data.limit=100 aggregation=vote,mean
    deps:
      - data/llmeval2
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/widedeep
      - experiments/first_prompts
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/study_written.yaml:
      - conf/data/llmeval2.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/judge/narrow.yaml:
      - conf/roles/fixed.yaml:
      - conf/roles/none.yaml:
      - conf/aggregation/vote.yaml:
      - conf/aggregation/mean.yaml:
    outs:
      - paper/runs/study_written/results.json: *in_git
      - paper/runs/study_written/verdicts.json: *in_git
    metrics:
      - paper/runs/study_written/metrics.json: *in_git
    plots:
      - paper/runs/study_written/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: calls, y: kappa}

  tuning:
    cmd: ${track} experiments=tuning
    deps:
      - data/nq301
      - data/cold
      - data/asr_clinical
      - data/llmeval2
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/grading
      - src/widedeep/judges/prompts/tuning
      - src/widedeep/judges/prompts/widedeep
      - experiments/first_prompts
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/tuning.yaml:
      - conf/data/nq301.yaml:
      - conf/data/cold.yaml:
      - conf/data/asr_clinical.yaml:
      - conf/data/llmeval2.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/judge/recorded.yaml:
      - conf/roles/fixed.yaml:
      - conf/roles/generated.yaml:
      - conf/roles/none.yaml:
      - conf/aggregation/own.yaml:
      - conf/aggregation/mean.yaml:
      - conf/aggregation/vote.yaml:
      - conf/study/tuning.yaml:
    outs:
      - paper/runs/tuning/results.json: *in_git
    metrics:
      - paper/runs/tuning/metrics.json: *in_git
    plots:
      - paper/runs/tuning/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: before, y: after}

  recorded_panels:
    cmd: ${track} experiments=recorded_panels
    deps:
      - data/prd
      - data/llmbar
      - data/judgebench
      - data/pandalm
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/recorded_panels.yaml:
      - conf/data/prd.yaml:
      - conf/data/llmbar.yaml:
      - conf/data/llmbar_llmeval2.yaml:
      - conf/data/judgebench.yaml:
      - conf/data/pandalm.yaml:
      - conf/judge/recorded.yaml:
      - conf/aggregation/mean.yaml:
    outs:
      - paper/runs/recorded_panels/results.json: *in_git
    metrics:
      - paper/runs/recorded_panels/metrics.json: *in_git
    plots:
      - paper/runs/recorded_panels/plot.csv:
          {<<: *in_git, template: bar_horizontal, x: kappa, y: series}

  diversity_english:
    cmd: ${track} experiments=diversity_english
    deps:
      - data/llmeval2
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/widedeep
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/diversity_english.yaml:
      - conf/data/llmeval2.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/roles/generated.yaml:
      - conf/roles/fixed.yaml:
      - conf/roles/none.yaml:
      - conf/aggregation/mean.yaml:
      - conf/judge/longer.yaml:
    outs:
      - paper/runs/diversity_english/results.json: *in_git
      - paper/runs/diversity_english/verdicts.json: *in_git
    metrics:
      - paper/runs/diversity_english/metrics.json: *in_git
    plots:
      - paper/runs/diversity_english/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: calls, y: kappa}

  diversity_chinese:
    cmd: ${track} experiments=diversity_chinese
    deps:
      - data/lfqa_zh
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/widedeep
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/diversity_chinese.yaml:
      - conf/data/chinese.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/roles/generated.yaml:
      - conf/roles/fixed.yaml:
      - conf/roles/none.yaml:
      - conf/aggregation/mean.yaml:
      - conf/judge/longer.yaml:
      - conf/judge/overlap.yaml:
    outs:
      - paper/runs/diversity_chinese/results.json: *in_git
      - paper/runs/diversity_chinese/verdicts.json: *in_git
    metrics:
      - paper/runs/diversity_chinese/metrics.json: *in_git
    plots:
      - paper/runs/diversity_chinese/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: calls, y: kappa}

  tuning_english:
    cmd: ${track} experiments=tuning_english arm=single,generated
    deps:
      - data/llmeval2
      - src/widedeep/judges/prompts/common
      - src/widedeep/judges/prompts/widedeep
      - src/widedeep/judges/prompts/tuning
    params:
      - conf/config.yaml: [defaults, seed]
      - experiments/tuning_english.yaml:
      - experiments/diversity_english.yaml:
      - conf/data/llmeval2.yaml:
      - conf/llm/transformers.yaml:
      - conf/judge/widedeep.yaml:
      - conf/roles/generated.yaml:
      - conf/roles/fixed.yaml:
      - conf/roles/none.yaml:
      - conf/aggregation/mean.yaml:
      - conf/study/tuning.yaml:
    outs:
      - paper/runs/tuning_english/results.json: *in_git
    metrics:
      - paper/runs/tuning_english/metrics.json: *in_git
    plots:
      - paper/runs/tuning_english/plot.csv:
          {<<: *in_git, template: .dvc/series.json, x: before, y: after}

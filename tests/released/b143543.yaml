commands:
  kobo: [--version, -w, --workspace]
  kobo ask: [argument 1, --quotes, --as-of, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo backtest: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo backup: [argument 1, -w, --workspace]
  kobo calibration: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo council: [argument 1, --option, --symbol, --horizon-days, --member, --kind, --context, --id, --format, --format=table,
    --format=json, --format=csv, -w, --workspace]
  kobo credibility: [argument 1, --as-of, --context, --method, --format, --format=table, --format=json, --format=csv,
    -w, --workspace]
  kobo demo: [--no-ui, --format, --format=table, --format=json, --format=csv]
  kobo docs: [--consent, --private, --share, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo doctor: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo enrich: [-w, --workspace]
  kobo eval: [argument 1, --cases, --yes, --blind, --sample, --scores, --add, --format, --format=table, --format=json,
    --format=csv, -w, --workspace]
  kobo export: [argument 1, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo forget: [argument 1, --person, --yes, -w, --workspace]
  kobo graph: [argument 1, --kind, --kind=semantic, --kind=temporal, --kind=causal, --kind=entity, --summaries,
    --as-of, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import: [-w, --workspace]
  kobo import calls: [argument 1, --from, --from=ai-hedge-fund, --from=tradingagents, --horizon-days, --resolves-after,
    --time-zone, --scale, --scale=fraction, --scale=percent, --regrade, --dry-run, --map, --save-mapping, --mapping,
    --skip-bad-rows, --restore, --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point, --decimal=comma,
    --encoding, --sheet, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import decisions: [argument 1, --horizon-days, --resolves-after, --time-zone, --dry-run, --map, --save-mapping,
    --mapping, --skip-bad-rows, --restore, --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point,
    --decimal=comma, --encoding, --sheet, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import docs: [argument 1, --consent, --private, --format, --format=table, --format=json, --format=csv, -w,
    --workspace]
  kobo import market: [--series, --series=sp500, --series=vix, --series=fed_funds, --frequency, --frequency=daily,
    --frequency=monthly, argument 1, --insist, --dry-run, --map, --save-mapping, --mapping, --skip-bad-rows, --restore,
    --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point, --decimal=comma, --encoding, --sheet,
    --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import outcomes: [argument 1, --resolves-after, --time-zone, --dry-run, --map, --save-mapping, --mapping,
    --skip-bad-rows, --restore, --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point, --decimal=comma,
    --encoding, --sheet, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import prices: [--symbol, argument 1, --insist, --dry-run, --map, --save-mapping, --mapping, --skip-bad-rows,
    --restore, --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point, --decimal=comma, --encoding,
    --sheet, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import questions: [argument 1, --horizon-days, --time-zone, --dry-run, --map, --save-mapping, --mapping,
    --skip-bad-rows, --restore, --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point, --decimal=comma,
    --encoding, --sheet, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo import reviews: [--agent, argument 1, --time-zone, --dry-run, --map, --save-mapping, --mapping, --skip-bad-rows,
    --restore, --date-order, --date-order=dmy, --date-order=mdy, --decimal, --decimal=point, --decimal=comma, --encoding,
    --sheet, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo log: [--limit, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo mcp: [-w, --workspace]
  kobo models: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo move: [--database, --broker, -w, --workspace]
  kobo personas: [--copy, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo refit: [-w, --workspace]
  kobo refresh: [argument 1, argument 1=daily, argument 1=weekly, argument 1=monthly, argument 1=all, -w, --workspace]
  kobo remember: [argument 1, --lesson, --author, --supersedes, -w, --workspace]
  kobo replay: [argument 1, --symbol, --from, --to, --every, --every=day, --every=week, --every=month, --every=quarter,
    --horizon-days, --member, --budget, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo report: [--all, --regrade, --horizon-days, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo restore: [argument 1, -w, --workspace]
  kobo review: [argument 1, --approve, --reject, --edit, --text, --choose, --reason, --error, --error=minor, --error=major,
    --error=critical, --as, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo rollback: [argument 1, -w, --workspace]
  kobo search: [argument 1, -k, --limit, --layer, --as-of, --format, --format=table, --format=json, --format=csv,
    -w, --workspace]
  kobo serve: [--port, --host, -w, --workspace]
  kobo settings: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo show: [argument 1, --where, --limit, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo signals: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo spending: [--run, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo task: [argument 1, --stakes, --stakes=low, --stakes=medium, --stakes=high, --stakes=irreversible, --type,
    --queue, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo train: [--model, --steps, --learning-rate, --held-out, --adapter, --format, --format=table, --format=json,
    --format=csv, -w, --workspace]
  kobo tune: [argument 1, --no-promote, --format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo undo: [argument 1, -w, --workspace]
  kobo up: [-w, --workspace]
  kobo verify: [--format, --format=table, --format=json, --format=csv, -w, --workspace]
  kobo worker: [--queue, --queue=agents, --queue=warehouse, --concurrency, -w, --workspace]
dagster:
  assets: [abstention_curve, abstention_thresholds, accuracy_by_context, adaptive_fits, agent_report, agent_synergy,
    audit_chain, autonomy_scores, backtests, calibrated_calls, calibration_summary, calibrators, calls, challengers,
    council_decisions, credibility_history, credibility_scores, credibility_trends, credit_by_agent, decision_outcomes,
    elo_ratings, eval_metrics, eval_targets, fetched_prices, finetune_datasets, fred_series, golden_evals, graded_call_versions,
    graded_calls, int_call_versions, int_changed_questions, int_epochs, int_price_windows, int_question_versions,
    market_regimes, memory_graphs, mlflow_run, model_traces, near_copies, overdue_questions, override_rates, pool_fits,
    pooled_forecasts, post_mortems, questions, raw_calls, raw_decisions, raw_errors, raw_grades, raw_imports, raw_market_values,
    raw_outcomes, raw_prices, raw_questions, raw_reviews, recorded_decisions, refits, regime_versions, review_versions,
    rollback_triggers, run_context, search_index, shapley_attributions, snapshot, stg_calls, stg_decisions, stg_grades,
    stg_outcomes, stg_prices, stg_questions, stg_reviews, summary_tree, task_drafts, team_levels, team_preferences,
    training_triggers, tuning_runs]
  jobs: [council, daily_refresh, monday_report, monthly_refresh, morning_digest, nightly_evals, refit, task, weekly_refresh]
  schedules: [daily_refresh_schedule, monday_report_schedule, monthly_refresh_schedule, morning_digest_schedule,
    nightly_evals_schedule, refit_schedule, weekly_refresh_schedule]
  sensors: [convene_councils, import_inbox_files, raise_signals, refresh_on_change, run_tasks, watch_regime]
mcp tools:
  credibility: [agent, as_of, context]
  pool: [question, calls, options, context]
  record_call: [question, agent, answer, confidence, probability, variant, symbol, horizon_days, context]
  record_outcome: [question, outcome, resolved_at, pnl]
  search: [query, k, as_of]
python:
  Workspace.agents: []
  Workspace.ask: ['1:question', '2:as_of=None', .text, .is_answered, .claims, .assumptions, .questions]
  Workspace.calibrate: ['1:agent', '2:confidence=None', '3:context=None', .calibrated, .is_answered, .threshold,
    .reason]
  Workspace.council: ['1:question', '2:options=()', symbol=None, horizon_days=None, members=(), context=None, .status,
    .answer, .consensus, .weights, .dissent, .is_certified, .cost_usd]
  Workspace.credibility: ['1:agent', '2:as_of=None', '3:context=None', '4:method=None', .score, .low, .high, .n,
    .effective_n, .doubtful, .steps]
  Workspace.evidence: ['1:query', '2:k=8', '3:as_of=None', budget_tokens=None, .passages, .is_enough]
  Workspace.open: ['1:name=None', clock=system_clock]
  Workspace.pool: ['1:question=None', '2:calls=None', options=None, context=None, .answer, .probability, .probabilities,
    .weights, .is_challenger]
  Workspace.record_call: ['1:question', '2:agent', '3:made_at=None', '**columns']
  Workspace.record_decision: ['1:question', '2:action', '3:decided_at=None', '**columns']
  Workspace.record_outcome: ['1:question', '2:outcome=None', '3:resolved_at=None', '**columns']
  Workspace.record_question: ['1:question', '**columns']
  Workspace.record_review: ['1:question=None', '2:agent=None', '3:verdict=None', '**columns']
  Workspace.remember: ['1:text', '2:layer=''fact''', '3:author=None', '4:supersedes=()']
  Workspace.search: ['1:query', '2:k=10', '3:as_of=None', layers=None, .doc_id, .text, .score, .title, .source,
    .author, .created_at, .layer, .version, .superseded_by, .citation]
  Workspace.table: ['1:name']
  Workspace.tables: []
  kobo: [KoboError, Workspace]
  kobo.scoring.shapley_values: ['1:support', '2:weights', '3:pnl', '4:threshold=0.6']
routes:
  GET /: []
  GET /agent: [id]
  GET /agents: []
  GET /audit: [before]
  GET /council: [id]
  GET /health: []
  GET /new: [question]
  GET /sign-in: []
  GET /signals: []
  GET /spending: []
  GET /style.css: []
  GET /task: [id]
  GET /work: []
  POST /api/{}: [record_call, record_outcome, credibility, pool, search]
  POST /council: [id, answer, reason, note]
  POST /new: [what, text, options, symbol, horizon_days, goal, question, outcome, resolved_at]
  POST /sign-in: [token, name]
  POST /signals: [id]
  POST /task: [id, action, text, reason, opened_at]
  POST /task/error: [id, severity, note]
  POST /write: [id, action]
settings:
  abstention: [alpha, domain_alpha, confidence, min_questions]
  adaptive: [level_half_lives_days, form_half_lives_days, lasting_half_life_days, caution]
  attribution: [threshold, smoothness, risk_weight, signal_support, max_exact_agents, permutations, seed]
  autonomy: [decay_per_day, min_reviews, tier_thresholds, min_confidence, window_hours, max_assumptions_per_100_words]
  backtest: [max_horizon_days, steps_per_horizon, min_calls]
  calibration: [calibrator, min_calls, min_domain_calls, prior_calls, refit_growth, refit_days]
  council: [members, rounds, quorum, min_consensus, watch]
  credibility: [method, interval_level, count_replays, half_life_days, agent_half_life_days, context_min_calls,
    context_close_weight, context_loose_weight, regime_many_calls, regime_many_weight, regime_few_calls, regime_few_weight,
    trend_block_days, trend_blocks, trend_min_blocks, trend_min_r2, trend_max_p, trend_weight, trend_ahead_days]
  elo: [start, k_factor, use_shapley_attribution]
  evals: [min_effect, nightly_budget_usd]
  gates: [samples, verifies, entailment_model, low_claim_confidence, coverage_weight, consistency_weight, unflagged_weight,
    token_probability_weight, min_answer_confidence, cache_hours, cache_cosine]
  market: [fred_url, price_source, timeout_seconds, attempts, max_gap_days, max_seam_move, vix_range, fed_funds_range,
    min_index_level, max_index_jump, max_disagreement, split_tolerance]
  memory: [embeddings, embedding_model, embedding_url, reranker, use_keywords, use_authors_and_dates, use_summaries,
    thread_share, hops, entity_weight, causal_weight, semantic_weight, asked_graph_factor, fusion_k, similar_cosine,
    enough_evidence, budget_tokens, episode_days]
  metrics: [ece_bins, ece_target]
  models: [enabled, t1, t2, t3, anthropic_url, openai_url, openai_model, openai_tiers, openai_logprobs, t4_url,
    t4_model, t4_base, t4_adapter, router_words, prices, month_budget_usd, run_budget_usd, max_tokens, timeout_seconds,
    attempts, retry_seconds, max_wait_seconds, slow_seconds, max_error_rate]
  overrides: [window_days, min_reviews, moderate_rate, moderate_factor, high_rate, high_factor, flag_rate, flag_months,
    flag_context_share, flag_context_overrides]
  pooling: [max_credibility, min_weight, copy_distance, min_questions]
  regimes: [high_vix, calm_vix, bear_vix, bull_return, bear_return, high_rate, carry_days, monthly_carry_days, hold_days]
  report: [min_observations, doubtful_share, min_periods, verdict_level, drop_gap, recent_share]
  resolution: [min_calls, min_gap, lesson_min_score, lesson_min_calls]
  schedule: [time_zone, daily, weekly, monthly, nightly, refit, digest, report, sensor_seconds, signal_seconds,
    watch_seconds, retry_seconds, max_retry_seconds, inbox_quiet_seconds]
  team: [database_url, broker_url]
  tools: [servers, code_roles]
  tuning: [held_out_share, min_questions, min_gain, promotes, live_share, min_resolution_accuracy, max_override_rate,
    max_latency_ms]
  web: [allowed_hosts]

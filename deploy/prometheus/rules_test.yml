# promtool test rules deploy/prometheus/rules_test.yml
# Each alert is silent at the first time, and fires at the second. Values are a minute apart.
rule_files: [rules.yml]

tests:
  - name: a daemon that stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="ccdd"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: CcddDown, eval_time: 10m}
      - alertname: CcddDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, job: ccdd}
            exp_annotations:
              summary: ccdd does not answer, so its feeds may be unwatched.

  - name: a daemon that is no longer scraped
    interval: 1m
    input_series:
      - {series: 'up{job="ccdd"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: CcddDown, eval_time: 10m}
      - alertname: CcddDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, job: ccdd}
            exp_annotations:
              summary: ccdd does not answer, so its feeds may be unwatched.

  - name: a start that never ends
    interval: 1m
    input_series:
      - {series: 'ccdd_ready', values: 0x20}
      - {series: 'ccdd_state_full', values: 0x20}
    alert_rule_test:
      - {alertname: CcddNotReady, eval_time: 4m}
      - alertname: CcddNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: ccdd does not finish starting. Read its log.

  - name: a crash loop
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="ccdd"}', values: 0x9 600+60x10}
    alert_rule_test:
      - {alertname: CcddRestarting, eval_time: 10m}
      - alertname: CcddRestarting
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page, job: ccdd}
            exp_annotations:
              summary: ccdd keeps restarting. Read its log.

  - name: a full disk
    interval: 1m
    input_series:
      - {series: 'ccdd_state_full', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: CcddStateFull, eval_time: 9m}
      - alertname: CcddStateFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: The state folder is full, and all feeds count as unwatched. Free some room; do not restart.

  - name: a filling disk
    interval: 1m
    input_series:
      - {series: 'ccdd_state_free_bytes', values: 3e9-1e8x25}
    alert_rule_test:
      - {alertname: CcddStateLow, eval_time: 15m}
      - alertname: CcddStateLow
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: The state folder has less than 2 GB of room.

  - name: a bad reload
    interval: 1m
    input_series:
      - {series: 'ccdd_config_last_reload_successful', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: CcddConfigRejected, eval_time: 12m}
      - alertname: CcddConfigRejected
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: The TOML file has a fault, and ccdd would not start with it. The log names the line.

  - name: an emptied index
    interval: 1m
    input_series:
      - {series: 'ccdd_index_references', values: 7x9 0x10}
    alert_rule_test:
      - {alertname: CcddIndexEmpty, eval_time: 12m}
      - alertname: CcddIndexEmpty
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: The index holds no reference, so nothing can be found.

  - name: the last feed removed
    interval: 1m
    input_series:
      - {series: 'ccdd_feeds', values: 3x9 0x10}
    alert_rule_test:
      - {alertname: CcddNoFeeds, eval_time: 12m}
      - alertname: CcddNoFeeds
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No feed is declared, so nothing is watched.

  - name: a webhook outage
    interval: 1m
    input_series:
      - {series: 'ccdd_delivery_delay_seconds{destination="billing"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: CcddDeliveryStuck, eval_time: 5m}
      - alertname: CcddDeliveryStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, destination: billing}
            exp_annotations:
              summary: Events have waited over 5 minutes for billing. They are kept and retried.

  - name: a blip, then an outage
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_up{feed="news"}', values: 1 0 1x7 0x10}
    alert_rule_test:
      - {alertname: CcddFeedDown, eval_time: 3m}
      - alertname: CcddFeedDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page, feed: news}
            exp_annotations:
              summary: Feed news sends no video.

  - name: a feed that is down, then up without pictures
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_up{feed="news"}', values: 0x9 1x10}
      - {series: 'ccdd_feed_last_keyframe_timestamp_seconds{feed="news"}', values: 0x20}
    alert_rule_test:
      - {alertname: CcddFeedNotExamined, eval_time: 9m}
      - alertname: CcddFeedNotExamined
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, feed: news}
            exp_annotations:
              summary: Feed news arrives, but no picture of it is examined. It may be scrambled.

  - name: overload
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_skipped_seconds_total{feed="news", reason="overload"}', values: 0+0.5x9 10+10x10}
    alert_rule_test:
      - {alertname: CcddFeedSkipping, eval_time: 10m}
      - alertname: CcddFeedSkipping
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: page, feed: news, reason: overload}
            exp_annotations:
              summary: Over 2% of feed news is not examined (overload).

  - name: one long outage, then many short ones
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_up{feed="news"}', values: 1 0x4 1x4 0 1 0 1 0 1}
      - {series: 'ccdd_feed_reconnects_total{feed="news"}', values: 0+12x5 60x4 61+1x5}
    alert_rule_test:
      - {alertname: CcddFeedFlapping, eval_time: 9m}
      - alertname: CcddFeedFlapping
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: ticket, feed: news}
            exp_annotations:
              summary: Feed news keeps losing its connection.

  - name: lag
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_lag_seconds{feed="news"}', values: 0 20 0x7 20x10}
    alert_rule_test:
      - {alertname: CcddFeedLagging, eval_time: 7m}
      - alertname: CcddFeedLagging
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket, feed: news}
            exp_annotations:
              summary: Feed news is examined over 10 s late. The machine may be overloaded.

  - name: a frozen picture
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_picture{feed="news", state="normal"}', values: 1x9 0x10}
      - {series: 'ccdd_feed_picture{feed="news", state="frozen"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: CcddFeedPictureLost, eval_time: 9m}
      - alertname: CcddFeedPictureLost
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket, feed: news, state: frozen}
            exp_annotations:
              summary: The picture of feed news is frozen.

  - name: a damaged signal
    interval: 1m
    input_series:
      - {series: 'ccdd_feed_decode_errors_total{feed="news"}', values: 0+5x14 100+100x20}
    alert_rule_test:
      - {alertname: CcddFeedDamaged, eval_time: 14m}
      - alertname: CcddFeedDamaged
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: ticket, feed: news}
            exp_annotations:
              summary: Feed news has many damaged packets.

  - name: one crash, then many
    interval: 1m
    input_series:
      - {series: 'ccdd_worker_restarts_total{feed="news"}', values: 0 1x8 2+1x10}
    alert_rule_test:
      - {alertname: CcddWorkerRestarting, eval_time: 9m}
      - alertname: CcddWorkerRestarting
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: page, feed: news}
            exp_annotations:
              summary: The worker of feed news keeps crashing or hanging.

# `page` means that video goes unwatched or alerts do not arrive. `ticket` can wait for the morning.
groups:
  - name: ccdd daemon
    rules:
      - alert: CcddDown
        expr: up{job="ccdd"} == 0 or absent(up{job="ccdd"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: ccdd does not answer, so its feeds may be unwatched.
      - alert: CcddNotReady
        expr: ccdd_ready + ccdd_state_full == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: ccdd does not finish starting. Read its log.
      - alert: CcddRestarting
        expr: changes(process_start_time_seconds{job="ccdd"}[30m]) > 2
        labels: {severity: page}
        annotations:
          summary: ccdd keeps restarting. Read its log.
      - alert: CcddStateFull
        expr: ccdd_state_full == 1
        labels: {severity: page}
        annotations:
          summary: The state folder is full, and all feeds count as unwatched. Free some room; do not restart.
      - alert: CcddStateLow
        expr: ccdd_state_free_bytes < 2e9
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The state folder has less than 2 GB of room.
      - alert: CcddConfigRejected
        expr: ccdd_config_last_reload_successful == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The TOML file has a fault, and ccdd would not start with it. The log names the line.
      - alert: CcddIndexEmpty
        expr: ccdd_index_references == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The index holds no reference, so nothing can be found.
      - alert: CcddNoFeeds
        expr: ccdd_feeds == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No feed is declared, so nothing is watched.
      - alert: CcddDeliveryStuck
        expr: ccdd_delivery_delay_seconds > 300
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Events have waited over 5 minutes for {{ $labels.destination }}. They are kept and retried.

  - name: ccdd feeds
    rules:
      - alert: CcddFeedDown
        expr: ccdd_feed_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Feed {{ $labels.feed }} sends no video.
      - alert: CcddFeedNotExamined
        expr: (time() - ccdd_feed_last_keyframe_timestamp_seconds) * ccdd_feed_up > 60
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Feed {{ $labels.feed }} arrives, but no picture of it is examined. It may be scrambled.
      - alert: CcddFeedSkipping
        expr: rate(ccdd_feed_skipped_seconds_total[5m]) > 0.02
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 2% of feed {{ $labels.feed }} is not examined ({{ $labels.reason }}).
      - alert: CcddFeedFlapping
        expr: increase(ccdd_feed_reconnects_total[15m]) * ccdd_feed_up > 5 and changes(ccdd_feed_up[15m]) > 2
        labels: {severity: ticket}
        annotations:
          summary: Feed {{ $labels.feed }} keeps losing its connection.
      - alert: CcddFeedLagging
        expr: ccdd_feed_lag_seconds > 10
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Feed {{ $labels.feed }} is examined over 10 s late. The machine may be overloaded.
      - alert: CcddFeedPictureLost
        expr: ccdd_feed_picture{state!="normal"} == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The picture of feed {{ $labels.feed }} is {{ $labels.state }}.
      - alert: CcddFeedDamaged
        expr: rate(ccdd_feed_decode_errors_total[5m]) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Feed {{ $labels.feed }} has many damaged packets.
      - alert: CcddWorkerRestarting
        expr: increase(ccdd_worker_restarts_total[15m]) > 2
        labels: {severity: page}
        annotations:
          summary: The worker of feed {{ $labels.feed }} keeps crashing or hanging.

# Paste into https://api.slack.com/apps > Create New App > From a manifest. See docs/slack.md.
display_information:
  name: Sitrep
  description: An SRE agent for whoever is on call
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Sitrep
    always_online: true
  slash_commands:
    - command: /sitrep
      description: Ask Sitrep, or give it a command
      usage_hint: help | status | a question
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - chat:write
      - commands
      - groups:history
      - im:history
      - im:write
      - mpim:history
      - reactions:write
      - users:read
      # Optional: war rooms, attachments and charts
      - channels:manage
      - channels:read
      - files:read
      - files:write
      - pins:write
      - groups:read
settings:
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  token_rotation_enabled: false

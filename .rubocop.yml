AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["build/**/*", "dist/**/*", "target/**/*", ".*/**/*"]

Layout/LineLength:
  Max: 100
Layout/SpaceInsideHashLiteralBraces:
  EnforcedStyle: no_space
Style/StringLiterals:
  EnforcedStyle: double_quotes
Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Metrics/AbcSize:
  Max: 25
Metrics/MethodLength:
  Max: 15
Metrics/ParameterLists:
  CountKeywordArgs: false

Style/Documentation:
  Exclude: ["tests/**/*"]

# mkmf takes its settings in global variables.
Style/GlobalVars:
  Exclude: ["**/extconf.rb"]

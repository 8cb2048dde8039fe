# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "sprat"
  spec.version = ENV.fetch("SPRAT_VERSION") do
    File.read(File.expand_path("../rust/Cargo.toml", __dir__))[/^version = "(.+)"/, 1]
  end
  spec.summary = "A small, fast runtime for trained models"
  spec.description = "Runs ONNX networks and XGBoost, LightGBM and CatBoost forests."
  spec.authors = ["The Sprat project"]
  spec.license = "Apache-2.0"
  spec.required_ruby_version = ">= 3.1"
  spec.metadata = {"rubygems_mfa_required" => "true"}

  patterns = ["ext/**/*.{c,h,rb}", "lib/**/*.rb", "sig/*.rbs", "vendor/**/*",
              "{LICENSE,NOTICE,README}*"]
  spec.files = Dir.glob(patterns, base: __dir__)
  spec.extensions = ["ext/sprat/extconf.rb"]
  # `make dist` puts the prebuilt libraries in vendor/.
  spec.platform = Gem::Platform::CURRENT if Dir.exist?(File.join(__dir__, "vendor"))
end

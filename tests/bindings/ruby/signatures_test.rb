# frozen_string_literal: true

require "rbs"
require "rbs/test"
require "sprat/menoh"
require_relative "helper"

class SignaturesTest < SpratTest
  LOADER = RBS::EnvironmentLoader.new
  LOADER.add(path: Pathname(__dir__) / "../../../bindings/ruby/sig")
  BUILDER = RBS::DefinitionBuilder.new(env: RBS::Environment.from_loader(LOADER).resolve_type_names)

  def definition(owner) = BUILDER.build_instance(TypeName("::#{owner}"))

  def declared(owner)
    definition(owner).methods.select { |_, method| method.defined_in.to_s == "::#{owner}" }
  end

  def test_every_public_method_is_declared_and_no_other
    [*Sprat.constants.map { Sprat.const_get(_1) }.grep(Class), Menoh::Menoh].each do |owner|
      methods = owner.public_instance_methods(false).grep_v(/=\z/)
      assert_equal methods.sort, declared(owner).keys.sort - [:initialize], owner
    end
  end

  def test_the_keywords_of_new_are_those_declared
    takers = [Sprat::Model.instance_method(:initialize),
              Sprat.const_get(:Options).method(:to_native)]
    keywords = takers.flat_map(&:parameters).filter_map { |kind, name| name if kind == :key }
    type = declared(Sprat::Model).fetch(:initialize).method_types.first.type
    assert_equal keywords.sort, type.optional_keywords.keys.sort
  end

  def test_results_have_their_declared_types
    affine = model(device: %w[cuda:99 cpu])
    profile = affine.profile(ROWS)
    objects = [affine, affine.inputs[0], model("map").inputs[0], affine.placement[0], profile,
               profile.steps[0], Sprat.describe("forest.json"), Sprat.devices[0],
               Sprat::Tensor.new("a", :int8, [1])]
    objects.each { |object| assert_readers_fit(object) }
  end

  def assert_readers_fit(object)
    check = RBS::Test::TypeCheck.new(self_class: object.class, builder: BUILDER, sample_size: 10,
                                     unchecked_classes: [])
    declared(object.class).except(:initialize, :to_numo, :close).each do |name, method|
      type = method.method_types.first.type
      next unless type.required_positionals.empty?

      assert check.value(object.public_send(name), type.return_type), "#{object.class}##{name}"
    end
  end
end

# frozen_string_literal: true

require "mkmf"
require "shellwords"

gem_root = File.expand_path("../..", __dir__)
named = ENV.fetch("SPRAT_PREFIX", "")
prefix = named.empty? ? File.join(gem_root, "vendor") : named
abort "SPRAT_PREFIX must be an absolute path" unless File.absolute_path?(prefix)

# The system's folders are never searched: that is how a wrong library gets found.
library = Dir.glob("lib{,64,/*-linux-gnu}/libsprat.so.[0-9]", base: prefix).first
unless library && File.file?(File.join(prefix, "include/sprat/sprat.h"))
  abort "Sprat's lib/ and include/ are not in #{prefix}. Set SPRAT_PREFIX to an installed Sprat."
end

# RubyGems puts the extension in the gem's lib/ or under extensions/, and both may then be moved.
folders = [File.join(prefix, File.dirname(library))]
if named.empty?
  roots = ["../..", "../../../../../gems/#{File.basename(gem_root)}"]
  folders.unshift(*roots.map { |root| "$ORIGIN/#{root}/vendor/#{File.dirname(library)}" })
end

for_make = ->(word) { Shellwords.escape(word).gsub("$", "$$") }
$INCFLAGS << " -I#{for_make[File.join(prefix, "include")]}"
$CFLAGS << " -std=gnu11 -fvisibility=hidden"
$LOCAL_LIBS << " #{for_make[File.join(prefix, library)]}"
# The old kind of run path comes before LD_LIBRARY_PATH.
$LOCAL_LIBS << " -Wl,--disable-new-dtags -Xlinker #{for_make["-rpath=#{folders.join(":")}"]}"
create_makefile("sprat/native")

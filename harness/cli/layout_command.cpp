#include "harness/cli/commands.h"
#include "harness/cli/jvm_options.h"
#include "harness/scenario/layout_report.h"

namespace heaphammer {

void AddLayoutCommand(CLI::App& app, ExitStatus& /*status*/) {
  CLI::App* command =
      app.add_subcommand("layout", "Show where the fields of classes lie, size arrays, or decode a mark word");
  command->footer("Example: heaphammer layout examples/scenarios/layout.heap --jdk 25 -XX:+UseCompactObjectHeaders");
  CLI::Option* file = command->add_option("FILE")->description("A .heap file, or Java classes");
  CLI::Option* arrays = command->add_option("--array")
                            ->description("Also size this array, such as 'int[10]'; it may be repeated")
                            ->type_name("TYPE[N]")
                            ->take_all();
  const CLI::Option* word = command->add_option("--mark-word")
                                ->description("Decode this word instead: 0x4e0e2f2a01, 0b101 or decimal")
                                ->type_name("VALUE")
                                ->excludes(file, arrays);
  AddChoice(*command, "--jdk", "Whose rules to follow", {"17", "8", "25"});
  AddFlagOptions(*command,
                 "UseCompressedOops, UseCompressedClassPointers, ObjectAlignmentInBytes, FieldsAllocationStyle "
                 "or UseCompactObjectHeaders, in HotSpot's spelling");
  command->add_flag("--json")->description("Print JSON instead of tables");
  command->callback([command, file, arrays, word] {
    const LayoutRequest request = {(*command)["--jdk"]->as<unsigned>(), FlagsGivenTo(*command), arrays->results(),
                                   command->count("--json") > 0};
    if (word->count() > 0) return ReportMarkWord(word->as<std::string>(), request);
    if (file->empty() && arrays->empty()) throw std::invalid_argument("layout needs a FILE, --array or --mark-word");
    ReportLayout(file->empty() ? std::nullopt : std::optional(file->as<std::string>()), request);
  });
}

}  // namespace heaphammer

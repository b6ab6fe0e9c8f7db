// Prints LLVM's AMDGPU instruction tables, one JSON object to a line.
//   opcodes                    every opcode's descriptor
//   opcodes CPU FAMILY...      a sample of each opcode in the first encoding family that has it, as CPU prints it
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include <set>

using namespace llvm;

// The backend's own headers are not installed, but its libraries have these.
extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();
namespace llvm::AMDGPU {
enum class OpName : uint8_t {};
enum Subtarget {};
OpName getOperandIdxName(uint16_t opcode, int16_t index);
enum class FPType {};
FPType getFPDstSelType(unsigned opcode);
int getMCOpcodeGen(uint16_t opcode, Subtarget family);
} // namespace llvm::AMDGPU
namespace llvm {
struct AMDGPUInstPrinter {
  static const char *getRegisterName(MCRegister name);
};
} // namespace llvm

constexpr int FAMILIES = 13;

static int encoded(unsigned opcode, int family) {
  int real = AMDGPU::getMCOpcodeGen(opcode, AMDGPU::Subtarget(family));
  return real == UINT16_MAX ? -1 : real;
}

static void describe(const MCInstrInfo &opcodes, const MCRegisterInfo &registers) {
  auto named = [&](ArrayRef<MCPhysReg> some) {
    json::Array names;
    for (MCPhysReg each : some)
      names.push_back(registers.getName(each));
    return names;
  };
  for (unsigned opcode = 0; opcode < opcodes.getNumOpcodes(); ++opcode) {
    const MCInstrDesc &facts = opcodes.get(opcode);
    json::Array operands, ties, encodings;
    for (unsigned index = 0; index < facts.getNumOperands(); ++index) {
      operands.push_back(int(AMDGPU::getOperandIdxName(opcode, index)));
      ties.push_back(facts.getOperandConstraint(index, MCOI::TIED_TO));
    }
    for (int family = 0; family < FAMILIES; ++family)
      encodings.push_back(encoded(opcode, family));
    outs() << json::Object{{"name", opcodes.getName(opcode)},
                           {"flags", facts.getFlags()},
                           {"target_flags", facts.TSFlags},
                           {"narrow_result", int(AMDGPU::getFPDstSelType(opcode))},
                           {"results", facts.getNumDefs()},
                           {"operands", std::move(operands)},
                           {"ties", std::move(ties)},
                           {"implicit_reads", named(facts.implicit_uses())},
                           {"implicit_writes", named(facts.implicit_defs())},
                           {"encodings", std::move(encodings)}}
           << "\n";
  }
}

// Each register operand gets a register of its own, so that the text shows where each operand is printed.
static void sample(unsigned opcode, const MCInstrInfo &opcodes, const MCRegisterInfo &registers,
                   const MCSubtargetInfo &cpu, MCInstPrinter &printer) {
  const MCInstrDesc &facts = opcodes.get(opcode);
  MCInst instruction;
  instruction.setOpcode(opcode);
  std::vector<MCRegister> taken;
  json::Array spelled;
  for (unsigned index = 0; index < facts.getNumOperands(); ++index) {
    int kind = opcodes.getOpRegClassID(facts.operands()[index], cpu.getHwMode(MCSubtargetInfo::HwMode_RegInfo));
    int tie = facts.getOperandConstraint(index, MCOI::TIED_TO);
    const char *name = "";
    if (tie >= 0 || kind < 0) {
      instruction.addOperand(tie >= 0 ? instruction.getOperand(tie) : MCOperand::createImm(0));
    } else {
      const MCRegisterClass &choices = registers.getRegClass(kind);
      const MCPhysReg *free = find_if(choices, [&](MCRegister each) {
        return none_of(taken, [&](MCRegister other) { return registers.regsOverlap(each, other); });
      });
      taken.push_back(free == choices.end() ? *choices.begin() : *free);
      instruction.addOperand(MCOperand::createReg(taken.back()));
      name = AMDGPUInstPrinter::getRegisterName(taken.back());
    }
    spelled.push_back(name);
  }
  std::string text;
  raw_string_ostream stream(text);
  printer.printInst(&instruction, 0, "", cpu, stream);
  outs() << json::Object{{"opcode", opcode}, {"text", text}, {"registers", std::move(spelled)}} << "\n";
}

int main(int count, char **arguments) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  Triple triple("amdgcn-amd-amdhsa");
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  const MCInstrInfo &opcodes = *target->createMCInstrInfo();
  const MCRegisterInfo &registers = *target->createMCRegInfo(triple);
  if (count == 1) {
    describe(opcodes, registers);
    return 0;
  }
  const MCSubtargetInfo &cpu = *target->createMCSubtargetInfo(triple, arguments[1], "");
  const MCAsmInfo &syntax = *target->createMCAsmInfo(registers, triple, MCTargetOptions());
  MCInstPrinter &printer = *target->createMCInstPrinter(triple, 0, syntax, opcodes, registers);
  std::set<int> reals;
  for (unsigned opcode = 0; opcode < opcodes.getNumOpcodes(); ++opcode)
    for (int place = 2; place < count; ++place)
      if (int real = encoded(opcode, atoi(arguments[place])); real >= 0) {
        reals.insert(real);
        break;
      }
  for (int real : reals)
    sample(real, opcodes, registers, cpu, printer);
}

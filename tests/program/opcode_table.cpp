// Prints what LLVM knows of each AMDGPU opcode that MIR can hold.
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include <cstdio>

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  auto *table = llvm::TargetRegistry::lookupTarget(llvm::Triple("amdgcn-amd-amdhsa"), error)->createMCInstrInfo();
  for (unsigned opcode = 0; opcode < table->getNumOpcodes(); ++opcode) {
    const auto &facts = table->get(opcode);
    if (facts.isPseudo())
      std::printf("%s %d %d %d %d %d\n", table->getName(opcode).str().c_str(), facts.isTerminator() || facts.isCall(),
                  facts.hasUnmodeledSideEffects(), facts.mayLoad(), facts.mayStore(), facts.mayRaiseFPException());
  }
}

// Package keeper is the code that runs when this program is started again to
// watch over a process tree. Importing it is enough: its init takes over such a
// process and never returns, so it works in any program or test binary.
//
// Go initialises a package as soon as its imports allow. This one must import
// next to nothing on Linux, not even os or time, or each keeper pays for the
// start-up of every library in the program.
package keeper

// Variable is set in the environment of a process that this package takes over.
const Variable = "ORCHESTRATOR_KEEPER"

//go:build unix

package stdio

import (
	"os"
	"syscall"
)

// ownGroup puts a process in a group of its own, so that its children end with it.
func ownGroup() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	dieWithGateway(attributes)
	return attributes
}

// These fail only if the group is gone.

func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }

func kill(p *os.Process) {
	_ = syscall.Kill(-p.Pid, syscall.SIGKILL)
	_ = p.Kill() // It may have joined another group.
}

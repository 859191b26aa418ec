//go:build !unix

package stdio

import (
	"os"
	"syscall"
)

// There are no groups or signals here, so a process's children must end when their input does.

func ownGroup() *syscall.SysProcAttr { return nil }
func terminate(p *os.Process)        { kill(p) }
func kill(p *os.Process)             { _ = p.Kill() }

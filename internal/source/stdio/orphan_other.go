//go:build unix && !linux

package stdio

import "syscall"

// dieWithGateway can do nothing here. The process learns of the gateway's death by the end of its input.
func dieWithGateway(*syscall.SysProcAttr) {}

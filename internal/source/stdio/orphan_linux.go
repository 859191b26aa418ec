package stdio

import "syscall"

func dieWithGateway(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

package stdio

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAProcessDiesWithAGatewayThatIsKilled(t *testing.T) {
	const asGateway = "STDIO_TEST_GATEWAY"
	if os.Getenv(asGateway) != "" {
		stream, err := start(Command{Path: "sleep", Args: []string{"300"}}, Launch{Logger: slog.Default()})
		require.NoError(t, err)
		defer stream.Close()
		fmt.Println(stream.(*process).cmd.Process.Pid)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	gateway := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	gateway.Env = append(os.Environ(), asGateway+"=1")
	_, err := gateway.StdinPipe()
	require.NoError(t, err)
	out, err := gateway.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, gateway.Start())
	var pid int
	_, err = fmt.Fscan(out, &pid)
	require.NoError(t, err)
	gone := func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err != nil || strings.Contains(string(status), "(zombie)")
	}
	require.False(t, gone())

	require.NoError(t, gateway.Process.Kill())
	require.Error(t, gateway.Wait())
	require.Eventually(t, gone, time.Minute, 10*time.Millisecond)
}

package mcpgov

import (
	"context"
	"net"
)

// DialWith keeps the default transport from resolving names and opening sockets.
func (g *Gateway) DialWith(dial func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error)) {
	g.pipeline.Sender.Guard.Dial = dial
}

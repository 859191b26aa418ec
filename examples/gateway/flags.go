package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const usage = `  gateway [-listen ADDRESS] [-db DATABASE] [-config FILE|FOLDER]... [-var NAME=VALUE]... [-demo]
  gateway -publish FILE -target URL [-read-only] [-secret NAME] [-name NAME] [-tenant TENANT]
  gateway -publish mcp -stdio NAME=COMMAND
  gateway plan [-prune] [-var NAME=VALUE]... [-json] [-fail-on changes|breaking] [-replay PERIOD] FILE|FOLDER...
  gateway apply [-prune] [-var NAME=VALUE]... [-json] FILE|FOLDER...
  gateway export TENANT
  gateway key create [-name NAME] [-roles ROLES] [-expires AGE] TENANT CLIENT
  gateway secret set TENANT NAME < VALUE
  gateway approvals list TENANT
  gateway approvals approve [-reason TEXT] TENANT ID
  gateway approvals deny -reason TEXT TENANT ID
  gateway usage [-by tool|client|key|toolset] [-since AGE] TENANT
  gateway changes [-kind KIND] [-name NAME] [-actor NAME] [-since AGE] TENANT
  gateway rollback [-plan] [-kind KIND -name NAME] TENANT REVISION
  gateway audit list [FILTERS] TENANT
  gateway audit export [FILTERS] TENANT
  gateway audit key
  gateway audit verify -key KEY [-checkpoint FILE] FILE
  gateway reencrypt
`

// usageOf returns the forms of the command that the arguments begin with, or else of all commands.
func usageOf(args []string) string {
	for words := min(len(args), 2); words > 0; words-- {
		name := append([]string{"gateway"}, args[:words]...)
		forms := slices.DeleteFunc(slices.Collect(strings.Lines(usage)), func(line string) bool {
			fields := strings.Fields(line)
			return !slices.Equal(fields[:min(len(fields), len(name))], name)
		})
		if len(forms) > 0 {
			return "Usage:\n" + strings.Join(forms, "")
		}
	}
	return "Usage:\n" + usage + "\nCommands find the running gateway at -url, or else at $" + urlVariable + ". With -h, each lists all of its flags.\n"
}

// A usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// parse reads flags wherever they stand, and returns the other arguments.
func parse(flags *flag.FlagSet, args []string, env environment) (operands []string, err error) {
	flags.SetOutput(io.Discard)
	for {
		switch err := flags.Parse(args); {
		case errors.Is(err, flag.ErrHelp):
			var defaults strings.Builder
			flags.SetOutput(&defaults)
			flags.PrintDefaults()
			fmt.Fprint(env.stdout, usageOf(strings.Fields(flags.Name())))
			if defaults.Len() > 0 {
				fmt.Fprintf(env.stdout, "\nFlags of %s:\n%s", flags.Name(), &defaults)
			}
			return nil, err
		case err != nil:
			return nil, usageError(err.Error())
		case flags.NArg() == 0:
			return operands, nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

func given(flags *flag.FlagSet, name string) (found bool) {
	flags.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

// list reads a flag that may be repeated, or hold several values with commas between.
func list[T any](values *[]T, read func(string) (T, error)) func(string) error {
	return func(text string) error {
		for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
			value, err := read(field)
			if err != nil {
				return err
			}
			*values = append(*values, value)
		}
		return nil
	}
}

// names is [list] for values that may hold spaces, such as the group "Domain Users".
func names(values *[]string) func(string) error {
	return func(text string) error {
		for field := range strings.SplitSeq(text, ",") {
			if name := strings.TrimSpace(field); name != "" {
				*values = append(*values, name)
			}
		}
		return nil
	}
}

// pair reads a flag that may be repeated, each time as key=value.
func pair(values map[string]string) func(string) error {
	return func(text string) error {
		key, value, err := cutPair(text)
		if earlier, ok := values[key]; ok && earlier != value {
			return fmt.Errorf("%s is already given as %s", key, earlier)
		}
		values[key] = value
		return err
	}
}

// cutPair cuts at the last equals sign, since the name of a group may hold others.
func cutPair(text string) (key, value string, err error) {
	if i := strings.LastIndex(text, "="); i >= 0 {
		key, value = strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
	}
	if key == "" || value == "" {
		return "", "", errors.New("write two parts with = between them")
	}
	return key, value, nil
}

// asOrigin reads a URL that has only a scheme and a host.
func asOrigin(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || !isWebURL(text) || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return nil, errors.New("write a scheme and a host with no path, as in https://tools.example.com")
	}
	return u, nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != ""
}

func asText(text string) (string, error) { return text, nil }

// asAllowedOrigin reads an origin of any scheme, as a browser extension has its own, or "*".
func asAllowedOrigin(text string) (string, error) {
	if text != "*" && text != "null" && !strings.Contains(text, "://") {
		return "", fmt.Errorf("%s needs a scheme, as in https://app.example.com", text)
	}
	return text, nil
}

// asHost reads a host name, which may have a port.
func asHost(text string) (string, error) {
	if strings.Contains(text, "/") {
		return "", errors.New("write a host name with no scheme or path, as in tools.example.com")
	}
	return text, nil
}

// asNetwork reads a prefix, or one address.
func asNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%s is not an address or a network, as in 10.0.0.0/8", text)
	}
	return prefix.Masked(), nil
}

// asAge reads a duration, or a number of days.
func asAge(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * day, nil
		}
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.New("write an age as in 90d or 36h")
	}
	return age, nil
}

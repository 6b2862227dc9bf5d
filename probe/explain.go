package probe

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/tokbeat/tokbeat/probe/event"
	"github.com/tokbeat/tokbeat/probe/internal/capture"
	"github.com/tokbeat/tokbeat/probe/internal/secret"
	"github.com/tokbeat/tokbeat/probe/internal/wire"
)

const (
	// maxMessage is in code points.
	maxMessage = 300
	tryHTTPS   = "if the server speaks TLS, write https:// in the URL"
)

// explain says why no response came, and what to try.
func (r *remote) explain(err error, secrets *secret.Set) event.End {
	outcome := event.ConnectError
	if errors.Is(err, capture.ErrMalformed) {
		outcome = event.BadResponse
	}
	what, remedy := r.diagnose(err)
	return event.End{Outcome: outcome, Error: clip(what, secrets), Hint: remedy}
}

func (r *remote) diagnose(err error) (what, remedy string) {
	address := capture.Address(r.origin)
	if proxy, ok := errors.AsType[*capture.ProxyError](err); ok {
		return r.diagnoseProxy(proxy)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("cannot look up %s: %s", lookup.Name, lookup.Err), "check the host's spelling, and this machine's DNS"
	}
	if what, remedy, ok := diagnoseTLS(err, address); ok {
		return what, remedy
	}
	network, _ := errors.AsType[net.Error](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, capture.ErrStale):
		return err.Error(), "--fresh-connection avoids reuse"
	case capture.Refused(err):
		return "connection refused by " + address, "check that the server is running, and the port"
	case network != nil && network.Timeout():
		return "timed out connecting to " + address, "check the address and any firewall; behind a proxy, set HTTPS_PROXY"
	case operation != nil && operation.Op == "dial":
		return fmt.Sprintf("cannot connect to %s: %s", address, brief(err)), "check the address and this machine's network; many streams need a higher ulimit -n"
	}
	what, remedy = fmt.Sprintf("no response from %s: %s", address, brief(err)), "look in the server's log, and try --http1"
	if errors.Is(err, capture.ErrMalformed) {
		what = err.Error()
	}
	if r.origin.Scheme == "http" {
		remedy = "check the port and the server's log; " + tryHTTPS
	}
	return what, remedy
}

func (r *remote) diagnoseProxy(err *capture.ProxyError) (what, remedy string) {
	what, variable := fmt.Sprintf("proxy %s: %s", err.Address, brief(err.Err)), strings.ToUpper(r.origin.Scheme)+"_PROXY"
	if _, remedy, ok := diagnoseTLS(err.Err, err.Address); ok && errors.As(err, new(*tls.CertificateVerificationError)) {
		return what, remedy
	}
	if errors.Is(err, capture.TunnelError(http.StatusProxyAuthRequired)) {
		return what, "put the proxy's user and password in " + variable
	}
	return what, fmt.Sprintf("check %s, or add %s to NO_PROXY", variable, r.origin.Hostname())
}

func diagnoseTLS(err error, address string) (what, remedy string, ok bool) {
	verification, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	handshake, inHandshake := errors.AsType[*capture.HandshakeError](err)
	// Under TLS 1.3 a server's verdict on the client comes after the handshake, as an alert.
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		what = fmt.Sprintf("the certificate of %s is not trusted: %s", address, strings.TrimPrefix(verification.Err.Error(), "x509: "))
		remedy = "give its authority's certificate with --ca FILE, or skip the check with --insecure"
		if errors.As(err, new(x509.HostnameError)) {
			remedy = "use a name that the certificate has, or skip the check with --insecure"
		} else if errors.As(err, new(x509.CertificateInvalidError)) {
			remedy = "check this machine's clock and renew the certificate, or skip the check with --insecure"
		}
	case errors.As(err, new(tls.RecordHeaderError)):
		what, remedy = address+" does not speak TLS", "write http:// in the URL"
	case operation != nil && operation.Op == "remote error":
		what = fmt.Sprintf("%s turned the connection down: %v", address, operation.Err)
		remedy = "if it asks for a client certificate, give --client-cert and --client-key"
	case inHandshake:
		what = fmt.Sprintf("the TLS handshake with %s failed: %s", address, brief(handshake.Err))
		remedy = "check the port; if the server speaks plain HTTP, write http:// in the URL"
	}
	return what, remedy, what != ""
}

// brief is a network error without the addresses and calls that wrap it.
func brief(err error) string {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed"
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err.Error()
	}
	return err.Error()
}

// clip removes secrets first, since one that was cut could no longer be found.
func clip(message string, secrets *secret.Set) string {
	line := []rune(strings.Join(strings.Fields(secrets.Remove(message)), " "))
	if len(line) > maxMessage {
		line = append(line[:maxMessage-1], '…')
	}
	return string(line)
}

// statusEnd describes a response that was not a success.
func statusEnd(response *capture.Response, failure wire.Failure, secrets *secret.Set) event.End {
	end := event.End{Outcome: event.HTTPError, Error: fmt.Sprintf("HTTP %d", response.Status), Hint: statusHint(response.Status, failure)}
	detail := cmp.Or(failure.Message, strings.ToLower(http.StatusText(response.Status)))
	if to, err := url.Parse(response.Header.Get("Location")); response.Status/100 == 3 && err == nil && bare(to) != "" {
		detail = clip("redirected to "+bare(to), secrets)
	}
	if detail != "" {
		end.Error += ": " + detail
	}
	return end
}

var statusHints = map[int]string{
	http.StatusBadRequest:            "check --model, --api and the request's options",
	http.StatusUnauthorized:          "check the key",
	http.StatusPaymentRequired:       "check the account's credit",
	http.StatusForbidden:             "check that the key may use this model, from this place",
	http.StatusNotFound:              "check the URL's path, --api and --model",
	http.StatusMethodNotAllowed:      "check the URL's path and --api",
	http.StatusProxyAuthRequired:     "put the proxy's user and password in HTTP_PROXY",
	http.StatusRequestEntityTooLarge: "send a shorter prompt: see --prompt-tokens and --turns",
	http.StatusUnprocessableEntity:   "check --api, --body and the request's options",
	http.StatusTooManyRequests:       "check the account's quota, or ask less: lower -c, or raise --interval",
	http.StatusBadGateway:            "a gateway could not reach the server behind it: look in its log",
	http.StatusGatewayTimeout:        "a gateway gave up on the server behind it: raise its timeout",
}

func statusHint(status int, failure wire.Failure) string {
	switch {
	case status == http.StatusBadRequest && strings.Contains(failure.Message, "HTTPS"):
		return tryHTTPS
	case failure.CapReached():
		return "raise --max-tokens, or lower --reasoning"
	case statusHints[status] != "":
		return statusHints[status]
	case status/100 == 3:
		return "redirects are not followed: use the final address as the URL"
	case status/100 == 5:
		return "the fault is on the server's side: look in its log, or at its status page"
	}
	return "check the URL and the request's options"
}

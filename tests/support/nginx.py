"""The system's nginx in front of a server of ours, with its default buffering."""

from tests.support.servers import Server, free_port, program

PREFIX = "/agency/claw"
_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        listen 127.0.0.1:{tls_port} ssl;
        ssl_certificate server.pem; ssl_certificate_key server.pem;
        location /bare/ {{ proxy_pass {upstream}/; }}
        location {prefix}/ {{
            proxy_pass {upstream}/;
            {headers}
        }}
        {well_known}
    }}
}}
"""
_HEADERS = f"""
proxy_set_header Host $http_host;
proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
proxy_set_header X-Forwarded-Proto $scheme;
proxy_set_header X-Forwarded-Prefix {PREFIX};
"""
_WELL_KNOWN = r"location ~ ^/\.well-known/oauth-[a-z-]+{prefix}(/|$) {{ proxy_pass {upstream}; {headers} }}"


class Nginx(Server):
    """`url` and `tls_url` are set up as the docs say. `bare_url` has a `proxy_pass` and nothing else."""

    def __init__(self, upstream, well_known=True):
        self.upstream, self.well_known = upstream, well_known

    def install(self):
        import trustme

        authority, tls_port = trustme.CA(), free_port()
        self.authority = self.folder / "authority.pem"
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            self.folder / "server.pem"
        )
        shared = {"upstream": self.upstream, "prefix": PREFIX, "headers": _HEADERS}
        well_known = _WELL_KNOWN.format(**shared) if self.well_known else ""
        config = _CONFIG.format(port=self.port, tls_port=tls_port, well_known=well_known, **shared)
        (self.folder / "nginx.conf").write_text(config)
        self.url, self.bare_url = (
            f"http://127.0.0.1:{self.port}{PREFIX}",
            f"http://127.0.0.1:{self.port}/bare",
        )
        self.tls_url = f"https://127.0.0.1:{tls_port}{PREFIX}"

    def command(self):
        return [program("nginx"), "-e", "stderr", "-p", f"{self.folder}/", "-c", f"{self.folder}/nginx.conf"]

# The full image has the C compiler that makes the hot path fast; the slim one runs the result.
FROM python:3.12 AS build
COPY pyproject.toml setup.py constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/priorwatch \
    && /opt/priorwatch/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.12-slim
RUN useradd --uid 10001 priorwatch && install --directory --owner priorwatch /state
COPY --from=build /opt/priorwatch /opt/priorwatch
ENV PATH=/opt/priorwatch/bin:$PATH PRIORWATCH_STATE=/state/priorwatch.db PRIORWATCH_HTTP=0.0.0.0:8686
USER priorwatch
EXPOSE 8686
ENTRYPOINT ["priorwatch"]
CMD ["run", "/config/priorwatch.yaml"]

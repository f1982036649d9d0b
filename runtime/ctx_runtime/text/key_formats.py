"""The prefixes and shapes of known API keys. `scripts/evaluation/scrubbing.py` names those missing here."""

# Whatever follows one of these is a key, if it is long enough and is not just words.
PREFIXES = tuple(
    prefix
    for group in (
        # Code hosts, builds and package registries
        "glpat- gldt- glrt- glptt- glcbt- glffct- glft- glimt- glsoat-",
        "gloas- glagent- GR1348941 BBDC- ATATT ATCTT ATBB CCIPAT_ CCIPRJ_ bkua_ bkaa_ AIK_CI_ sqp_ squ_ sqa_",
        "npm_ pypi- rubygems_ CLOJARS_ packagist_ csa_ tss_ dckr_pat_ dckr_oat_ SWMTKN- AKCp cmVmdGtu sgp_",
        "mergify_application_key_ dvc_client_ dvc_mobile_ dvc_server_ configcat-sdk-1/",
        # Models
        "hf_ api_org_ gsk_ r8_ xai- pplx- nvapi- csk- sk_car_",
        "tgp_v1_ llx- lsv2_ cog_ rpa_ pcsk_ tvly-",
        # Clouds, databases and vaults
        "AIza GOCSPX- ya29. LTAI dop_v1_ doo_v1_ dor_v1_ sbp_ sb_secret_ pscale_ AstraCS:",
        "fm1a_ fm1r_ fm2_ fo1_",
        "vck_ vca_ vci_ vcp_ vcr_ rnd_ ddo_ ddp_ ucat_ vtwn_ nfp_ HRKU- sha256~ tskey- pul- hvs. hvb. hvr.",
        "dp.pt. dp.st. dp.sa. dp.ct. ops_eyJ AGE-SECRET-KEY-1 unkey_ zpka_ sm_aat_ sm_pat_ sm_sat_",
        # Payments and shops
        "whsec_ sq0atp- sq0csp- FLWSECK pdl_live_",
        "pdl_sdbx_ polar_at_ polar_oat_ polar_pat_ aact_ shpat_ shpca_ shppa_ shpss_ EZAK EZTK duffel_live_",
        "duffel_test_ shippo_live_ shippo_test_ persona_production_ api_live. api_live_us. api_live_ca. prf_",
        # Monitoring
        "glsa_ glc_ sntrys_ sntryu_ dt0c01. NRAK- NRII- phx_ rootly_ waka_ samsara_api_",
        # Messages and documents
        "xkeysib- mlsn. os_v2_",
        "gcntfy- lin_api_ ntn_ figd_ PMAK- PMAT- rdme_ fio-u- p8e- pina_ lip_ s-s4t2",
    )
    for prefix in group.split()
)

# Keys that are known by their whole shape, words or not.
SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"(?:gh[pousr]|github_pat)_\w{20,}+",
    r"[sr]k_(?:live|test|prod)_\w{10,}+",
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}+",
    r"(?:xoxe\.)?(?:xox[a-eoprs]|xapp)-[\w%+/=-]{10,}+",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}+",
    r"(?:sk|key)-(?=[\w-]{0,60}?[A-Za-z0-9]{20})[\w-]{20,}+",
    r"secret_(?=[a-z_]*+[A-Z0-9])[\w-]{24,}+",
    r"(?:SK|dapi)[0-9a-fA-F]{32}\b",
    r"[0-9a-f]{32}-us\d\d?\b",
    r"[0-9a-fA-F]{32}\.[A-Za-z0-9]{16}\b",
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+",
    r"(?:bot)?\d{8,10}:[\w-]{35}(?![\w-])",
    r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}+){4,5}\b",
    r"API-(?=[A-Z]*+\d)[A-Z0-9]{26,}+",
    r"v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}+",
    r"[a-z0-9]{14}\.atlasv1\.[\w=-]{60,}+",
    r"[ps]at\.[\w-]{22}\.[0-9a-f]{24}\.\w{20}",
    r"\d{15,16}[|%][\w-]{27,}+",
    r"EAA[ACM](?=[A-Za-z_-]*+\d)[\w-]{22,}+",
    r"s\.(?=[A-Za-z]*+\d[A-Za-z]++\d)[A-Za-z0-9]{24}\b",
)
